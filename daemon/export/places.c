#include "export/places.h"

#include <inttypes.h>

typedef struct ShownPlace {
    const Site *site;
    json_t *object;
} ShownPlace;

typedef struct PlaceRow {
    uint64_t file, offset;
    uint64_t site; /* + 1 */
} PlaceRow;

static uint64_t identity_of(Image *image) {
    BuildId id = image_build_id(image);
    if (image->key.kind != IMAGE_FILE && image->key.kind != IMAGE_MODULE)
        return (uintptr_t)image;
    return id.size > 0 ? hash_bytes(id.bytes, sizeof(id.bytes), 0)
                       : hash_bytes(image->path, strlen(image->path), image->key.inode);
}

int places_init(Places *places, const Extract *extract) {
    CLEANUP(dict_clear) Dict seen = DICT_OF(PlaceRow, site);
    *places = (Places){.extract = extract, .first_site = calloc(extract->sites.count + 1, sizeof(uint32_t))};
    for (uint32_t i = 0; places->first_site && i < extract->sites.count; i++) {
        const Site *site = extract_site(extract, i);
        PlaceRow *row = dict_get(&seen, &(PlaceRow){identity_of(site->image), site_offset(site), 0});
        if (!row)
            return -ENOMEM;
        row->site = row->site ? row->site : i + 1;
        places->first_site[i] = (uint32_t)row->site - 1;
    }
    return places->first_site ? 0 : -ENOMEM;
}

void places_clear(Places *places) {
    free(TAKE(places->first_site));
    VECTOR_FOREACH(place, places->shown)
        json_decref(place->object);
    VECTOR_CLEAR(places->shown);
}

void place_add_label(const Site *site, Buffer *out) {
    site_add_label(site, out);
    if (site->function && site->image->key.kind != IMAGE_UNKNOWN)
        buffer_addf(out, "+%" PRIu64, site->inside);
}

json_t *places_describe(Places *places, uint64_t index) {
    const Site *site = extract_site(places->extract, index);
    CLEANUP(buffer_clear) Buffer label = {0};
    place_add_label(site, &label);
    json_t *object = json_pack("{ss ss* ss}", "place", buffer_text(&label), "function", site->function, "file",
                               site->image->shown_path);
    if (site_shows_offset(site))
        json_put(&object, "offset", json_count(site_offset(site)));
    if (object && VECTOR_PUSH(places->shown, (ShownPlace){site, object}))
        return json_incref(object);
    json_decref(object);
    return NULL;
}

int places_add_lines(Places *places, Resolver *resolver) {
    CLEANUP(wishes_clear) Wishes wishes = wishes_make();
    VECTOR_FOREACH(place, places->shown)
        if (wishes_add(&wishes, place->site->image, site_offset(place->site)) < 0)
            return -ENOMEM;

    DICT_FOREACH(Wish, wish, wishes) {
        CLEANUP(symbols_clear) Symbols lines = {0};
        if (resolver_find_lines(resolver, wish->image, &wish->offsets, &lines) < 0)
            return -ENOMEM;
        VECTOR_FOREACH(place, places->shown) {
            uint64_t address;
            const Symbol *line = lines.count > 0 && place->site->image == wish->image &&
                                         resolver_address(wish->image, site_offset(place->site), &address)
                                     ? symbols_find(&lines, address)
                                     : NULL;
            if (line && line->name && json_object_set_new(place->object, "line", json_string(line->name)) < 0)
                return -ENOMEM;
        }
    }
    return 0;
}

static int compare_rows(const void *a, const void *b, void *word_offset) {
    size_t word = *(const size_t *)word_offset / sizeof(uint64_t);
    const uint64_t *left = a, *right = b;
    word = left[word] != right[word] ? word : 0;
    return (left[word] < right[word]) - (left[word] > right[word]);
}

void rows_sort_by(Dict *rows, size_t word_offset) {
    dict_seal(rows);
    if (rows->count > 0)
        qsort_r(rows->rows, rows->count, rows->row_words * sizeof(uint64_t), compare_rows, &word_offset);
}
