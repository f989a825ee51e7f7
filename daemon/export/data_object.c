#include "export/data_object.h"

#include <inttypes.h>

#include "common/text.h"

DataObject data_object_of(const Site *site, MemoryAccess access) {
    const Image *image = site->image;
    const char *name = image->name;
    if (site->function && image->key.kind == IMAGE_FILE)
        return (DataObject){"global", site->function, image->shown_path, true, site->inside};
    if (access.is_past_file || image->key.kind == IMAGE_JIT)
        return (DataObject){.kind = "anonymous", .name = ANONYMOUS_NAME};
    if (image->key.kind == IMAGE_UNKNOWN)
        return (DataObject){.kind = location_image(site->location) == UNKNOWN_KERNEL_IMAGE ? "kernel" : "unknown",
                            .name = name};
    if (image->path[0] == '/')
        return (DataObject){"file", name, image->shown_path, true, site_offset(site)};
    const char *kind = streq(name, "[heap]") ? "heap" : text_after(name, "[stack") ? "stack" : "anonymous";
    return (DataObject){kind, name, NULL, true, site_offset(site)};
}

json_t *data_object_label(const DataObject *object) {
    return !object->has_offset             ? json_string(object->name)
           : streq(object->kind, "global") ? json_sprintf("%s+%" PRIu64, object->name, object->offset)
                                           : json_sprintf("%s+0x%" PRIx64, object->name, object->offset);
}

json_t *data_object_describe(const DataObject *object) {
    return json_pack("{ss ss ss*}", "object", object->name, "kind", object->kind, "file", object->file);
}
