#include "symbol/image.h"

#include <stdio.h>

#include "common/clock.h"
#include "common/hash.h"
#include "common/text.h"

typedef struct KeyRow {
    Digest digest;
    uint64_t index;
} KeyRow;

/* "/lib/modules/.../foo-bar.ko.xz", "[foo_bar]" and "foo_bar" are one module. */
static char *make_module_name(const char *path) {
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path + (path[0] == '[');
    char *shown;
    if (asprintf(&shown, "[%.*s]", (int)strcspn(name, ".]"), name) < 0)
        return NULL;
    for (char *dash = shown; (dash = strchr(dash, '-'));)
        *dash = '_';
    return shown;
}

static char *make_shown_path(ImageKind kind, const char *path) {
    char *shown = kind == IMAGE_MODULE ? make_module_name(path)
                                       : strdup(kind == IMAGE_KERNEL ? KERNEL_NAME
                                                : kind == IMAGE_BPF  ? "[bpf]"
                                                                     : path);
    if (shown)
        text_make_printable(shown);
    return shown;
}

static Image *image_new(const ImageKey *key, const char *path) {
    Image *image = malloc(sizeof(*image));
    if (!image)
        return NULL;
    *image = (Image){
        .references = 1,
        .key = *key,
        .path = strdup(path),
        .shown_path = make_shown_path((ImageKind)key->kind, path),
        .first_seen_ns = clock_ns(CLOCK_REALTIME),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (!image->path || !image->shown_path)
        return image_unref(image);
    const char *slash = strrchr(image->shown_path, '/');
    image->name = slash && slash[1] ? slash + 1 : image->shown_path;
    return image;
}

Image *image_ref(Image *image) {
    image->references++;
    return image;
}

Image *image_unref(Image *image) {
    if (image && --image->references == 0) {
        binary_unref(image->binary);
        symbols_clear(&image->symbols);
        free(image->facts);
        free(image->path);
        free(image->shown_path);
        free(image);
    }
    return NULL;
}

static uint32_t add(Images *images, const ImageKey *key, const char *path) {
    if (images->holes.count == 0 &&
        (images->list.count == IMAGE_LIMIT || !VECTOR_RESERVE(images->list, images->list.count + 1)))
        return UNKNOWN_USER_IMAGE;
    Image *image = image_new(key, path);
    if (!image)
        return UNKNOWN_USER_IMAGE;
    size_t index = images->holes.count > 0 ? images->holes.items[--images->holes.count] : images->list.count++;
    images->list.items[index] = image;
    return (uint32_t)index;
}

int images_init(Images *images) {
    static const char *const names[FIXED_IMAGE_COUNT] = {"[unknown]", "[kernel]", "[guest]"};
    *images = (Images){.by_key = DICT_OF(KeyRow, index)};
    for (size_t i = 0; i < FIXED_IMAGE_COUNT; i++)
        add(images, &(ImageKey){.kind = IMAGE_UNKNOWN}, names[i]);
    return images->list.count == FIXED_IMAGE_COUNT ? 0 : -ENOMEM;
}

void images_clear(Images *images) {
    VECTOR_FOREACH(image, images->list)
        image_unref(*image);
    VECTOR_CLEAR(images->list);
    VECTOR_CLEAR(images->holes);
    dict_clear(&images->by_key);
}

static KeyRow *row_of(Images *images, const ImageKey *key, const char *path) {
    Digest digest = digest_of_text(path, hash_bytes(key, sizeof(*key), 0));
    return dict_get(&images->by_key, &digest);
}

uint32_t images_get(Images *images, const ImageKey *key, const char *path) {
    KeyRow *row = row_of(images, key, path);
    if (row && row->index == UNKNOWN_USER_IMAGE)
        row->index = add(images, key, path);
    return row ? (uint32_t)row->index : UNKNOWN_USER_IMAGE;
}

uint32_t images_supersede(Images *images, uint32_t index) {
    const Image *old = images->list.items[index];
    KeyRow *row = row_of(images, &old->key, old->path);
    if (row && row->index == index)
        row->index = UNKNOWN_USER_IMAGE;
    return images_get(images, &old->key, old->path);
}

static bool names_an_image(void *row, void *userdata) {
    const Images *images = userdata;
    uint64_t index = ((const KeyRow *)row)->index;
    return index >= FIXED_IMAGE_COUNT && images->list.items[index];
}

void images_retain(Images *images, const uint8_t *used) {
    for (uint32_t i = FIXED_IMAGE_COUNT; i < images->list.count; i++)
        if (!used[i] && images->list.items[i] && VECTOR_PUSH(images->holes, i))
            images->list.items[i] = image_unref(images->list.items[i]);
    dict_retain(&images->by_key, names_an_image, images);
}

void image_make_lead(Image *image, Lead *lead) {
    const ImageKey *key = &image->key;
    *lead = (Lead){
        .kind = key->kind == IMAGE_JIT    ? BINARY_JIT_MAP
                : key->kind == IMAGE_VDSO ? BINARY_VDSO
                                          : BINARY_FILE,
        .build_id = image_build_id(image),
        .generation = key->generation,
        .mapping = {.device = key->device, .inode = key->inode},
    };
    TEXT_COPY(lead->path, image->path);
}

Binary *image_binary(Image *image) {
    LOCKED(&image->lock);
    return binary_ref(image->binary);
}

bool image_accept(Image *image, const Binary *binary) {
    LOCKED(&image->lock);
    int64_t modified_ns = binary->stamp.modified_ns;
    bool by_inode = image->key.kind == IMAGE_FILE && image->key.build_id.size == 0 &&
                    !(image->facts && build_id_equal(&image->facts->build_id, &binary->facts.build_id));
    /* A time in the future is some other clock's, and tells nothing. */
    if (by_inode && (image->facts ? !stamp_equal(image->stamp, binary->stamp)
                                  : modified_ns > image->first_seen_ns && modified_ns <= clock_ns(CLOCK_REALTIME)))
        return false;
    if (!image->facts && (image->facts = malloc(sizeof(*image->facts))))
        *image->facts = binary->facts;
    image->stamp = binary->stamp;
    return image->facts;
}

BuildId image_build_id(Image *image) {
    LOCKED(&image->lock);
    return image->facts ? image->facts->build_id : image->key.build_id;
}
