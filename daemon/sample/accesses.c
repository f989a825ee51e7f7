#include "sample/accesses.h"

#include "common/clock.h"
#include "common/text.h"

#define SMALL_CORE_STORES 0x6d0
#define CONTENDED_LINE_COUNT 4096
#define QUIET_STORE_ROWS 2048 /* in a slice, of lines that have shown no contention so far */

typedef struct Datum {
    Location location;
    uint64_t line;
    bool has_symbols, is_shared, is_past_file;
} Datum;

/* Only a file that the process also runs has symbols. It is opened through its code, which the opener allows. */
static void examine_file(const Scene *scene, Mapping *mapping) {
    Decoder *decoder = scene->decoder;
    Space *code = scene->process->space;
    mapping->open_due_ns = decoder->now_ns + NS_PER_MINUTE;
    for (size_t i = 0; code && i < code->mappings.count; i++)
        if (code->mappings.items[i].image == mapping->image) {
            mapping->image = location_image(location_of(scene, PERF_RECORD_MISC_USER, code->mappings.items[i].start));
            return;
        }

    Images *images = &decoder->pool->images;
    const Image *file = images->list.items[mapping->image];
    ImageKey key = mapping->is_past_file ? (ImageKey){0} : file->key;
    key.kind = IMAGE_DATA;
    mapping->image = images_get(images, &key, mapping->is_past_file ? ANONYMOUS_NAME : file->path);
    mapping->offset = mapping->is_past_file ? 0 : mapping->offset;
    mapping->is_past_file = false;
}

static uint64_t name_line(uint64_t owner, uint64_t address) {
    return hash_fold(owner ^ hash_secret,
                     (address / LINE_BYTES + UINT64_C(0x9e3779b97f4a7c15)) * UINT64_C(0xc2b2ae3d27d4eb4f));
}

static Datum find_datum(const Scene *scene, uint64_t address) {
    if (address >> 63)
        return (Datum){
            .location = location_make(UNKNOWN_KERNEL_IMAGE, 0), .line = name_line(0, address), .is_shared = true};
    Mapping *mapping = space_find(scene->process->data, address);
    Datum datum = {.line = name_line(scene->process->birth, address)};
    if (!mapping) {
        datum.location = location_of(scene, PERF_RECORD_MISC_USER, address);
        datum.has_symbols = true;
        return datum;
    }

    const Images *images = &scene->decoder->pool->images;
    if (images->list.items[mapping->image]->key.kind == IMAGE_FILE && scene->decoder->now_ns >= mapping->open_due_ns)
        examine_file(scene, mapping);
    const Image *image = images->list.items[mapping->image];
    const ImageKey *key = &image->key;
    uint64_t offset = address - mapping->start + mapping->offset;
    /* A System V segment has its id in place of an inode. */
    bool has_inode = key->inode && !text_after(image->path, "/SYSV");
    if (mapping->is_shared)
        datum.line =
            name_line(~(has_inode ? hash_fold(key->inode, key->device ^ hash_secret) : mapping->image), offset);
    return (Datum){location_make(mapping->image, offset), datum.line, key->kind == IMAGE_FILE, mapping->is_shared,
                   mapping->is_past_file};
}

static int add_row(Decoder *decoder, Ledger ledger, const void *key, uint32_t latency) {
    Dict *rows = &decoder->slice->ledgers[ledger];
    uint64_t *row = dict_get(rows, key);
    if (!row)
        return -ENOMEM;
    row[rows->key_words]++;
    row[rows->key_words + 1] += latency;
    return 0;
}

static void count_load(Details *details, MemoryAccess access, uint32_t latency) {
    unsigned bucket =
        latency <= LATENCY_BOUND_LEAST ? 0 : 32 - (unsigned)__builtin_clz((latency - 1) / LATENCY_BOUND_LEAST);
    details->loads[access.level][MIN(bucket, LATENCY_BUCKET_COUNT - 1)]++;
    details->latency[access.level] += latency;
    details->remote_loads += access.is_remote;
    details->hitm_loads += access.is_hitm;
}

/* Most lines are nobody's trouble. Who wrote one may be sampled before who suffers, so some stores are kept on trust.
 */
static bool is_of_interest(Decoder *decoder, MemoryAccess access, uint64_t line) {
    uint64_t *remembered = &decoder->contended_lines[line % CONTENDED_LINE_COUNT];
    if (access.is_hitm)
        *remembered = line;
    return *remembered == line || ((access.kind == ACCESS_STORE || access.is_locked) &&
                                   decoder->slice->ledgers[LEDGER_LINES].count < QUIET_STORE_ROWS);
}

static int add_to_line(const Scene *scene, const Sample *sample, MemoryAccess access, const Datum *datum,
                       uint32_t latency) {
    Decoder *decoder = scene->decoder;
    if (!decoder->contended_lines && !(decoder->contended_lines = calloc(CONTENDED_LINE_COUNT, sizeof(uint64_t))))
        return -ENOMEM;
    if (!is_of_interest(decoder, access, datum->line))
        return 0;
    access.level = access.missed_tlb = 0;
    access.byte = sample->address % LINE_BYTES;
    access.is_shared = datum->is_shared;
    access.is_past_file = datum->is_past_file;
    LineRow key = {scene->who | access.word, datum->line, location_of(scene, sample->mode, sample->ip),
                   datum->location,          0,           0};
    return add_row(decoder, LEDGER_LINES, &key, latency);
}

static int add_wait(const Scene *scene, const Sample *sample, MemoryAccess access, const Datum *datum,
                    uint32_t latency) {
    MemoryAccess detail = {.word = 0};
    detail.kind = access.kind;
    detail.is_past_file = datum->is_past_file;
    WaitRow key = {scene->who | detail.word, location_of(scene, sample->mode, sample->ip),
                   datum->has_symbols ? datum->location : datum->location & ~LOCATION_OFFSET_MASK, 0, 0};
    return add_row(scene->decoder, LEDGER_WAITS, &key, latency);
}

int accesses_add(const Scene *scene, const Stream *stream, const Sample *sample) {
    Decoder *decoder = scene->decoder;
    MemoryAccess access = data_source_decode(sample->data_source);
    if (attr_is_page_fault(&stream->attr))
        access = (MemoryAccess){.kind = ACCESS_FAULT};
    /* The kernel calls the stores of Intel's small cores loads. */
    if (stream->attr.precise_ip && (uint16_t)stream->attr.config == SMALL_CORE_STORES)
        access = (MemoryAccess){.kind = ACCESS_STORE};
    if (access.kind == ACCESS_OTHER) /* IBS samples every kind of instruction */
        return 0;

    uint32_t latency = access.kind == ACCESS_LOAD ? (uint32_t)MIN(sample->weight, UINT32_MAX) : 0;
    decoder_tally(decoder, stream->track)->accesses++;
    if (access.kind == ACCESS_LOAD)
        count_load(&stream->track->unsettled_details, access, latency);

    Datum datum = sample->address ? find_datum(scene, sample->address) : (Datum){0};
    int r = decoder_keeps(decoder, LEDGER_WAITS) ? add_wait(scene, sample, access, &datum, latency) : 0;
    if (r == 0 && sample->address && decoder_keeps(decoder, LEDGER_LINES))
        r = add_to_line(scene, sample, access, &datum, latency);
    if (r < 0 || !decoder_keeps(decoder, LEDGER_LEVELS))
        return r;
    access.latency_class = latency_class_of(latency);
    return add_row(decoder, LEDGER_LEVELS, &(uint64_t){who_make(who_actor(scene->who), sample->cpu, access.word)},
                   latency);
}
