#include "export/pprof.h"

#include <libdeflate.h>

#include "common/cgroup_path.h"
#include "common/text.h"

#define FASTEST_LEVEL 1

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT
};
enum {
    TYPE_NAME = 1,
    TYPE_UNIT
};
enum {
    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL
};
enum {
    LABEL_KEY = 1,
    LABEL_TEXT,
    LABEL_NUMBER
};
enum {
    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_END,
    MAPPING_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS
};
enum {
    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE
};
enum {
    LINE_FUNCTION = 1
};
enum {
    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_SYSTEM_NAME
};

typedef struct MappingRow {
    Image *image;
    uint64_t limit, weight;
    Segment code; /* zero where the file has not been read */
    bool lacks_names;
    uint32_t id;
} MappingRow;

/* Parca wants each id to be its entry's position + 1. */
typedef struct Encoder {
    Buffer profile, message, part, labels;
    Dict strings, functions, mappings;
} Encoder;

static void encoder_clear(Encoder *encoder) {
    buffer_clear(&encoder->profile);
    buffer_clear(&encoder->message);
    buffer_clear(&encoder->part);
    buffer_clear(&encoder->labels);
    dict_clear(&encoder->strings);
    dict_clear(&encoder->functions);
    dict_clear(&encoder->mappings);
}

static void add_varint(Buffer *out, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        buffer_add_char(out, (char)(number | 0x80));
    buffer_add_char(out, (char)number);
}

static void add_number(Buffer *out, unsigned field, uint64_t number) {
    add_varint(out, field << 3);
    add_varint(out, number);
}

static void add_bytes(Buffer *out, unsigned field, const void *bytes, size_t size) {
    add_varint(out, field << 3 | 2);
    add_varint(out, size);
    buffer_add(out, bytes, size);
}

/* Leaves the message empty, for the next. */
static void add_message(Buffer *out, unsigned field, Buffer *message) {
    add_bytes(out, field, message->data, message->size);
    out->failed |= message->failed;
    message->size = 0;
}

static uint64_t string_index(Encoder *encoder, const char *text) {
    Digest key = digest_of_text(text, 0);
    size_t count = encoder->strings.count;
    const Digest *row = dict_get(&encoder->strings, &key);
    CLEANUP(freep) char *copy = encoder->strings.count > count ? strdup(text) : NULL;
    if (copy) {
        text_make_printable(copy);
        add_bytes(&encoder->profile, PROFILE_STRING, copy, strlen(copy));
    }
    encoder->profile.failed |= !row || (encoder->strings.count > count && !copy);
    return row ? dict_index(&encoder->strings, row) : 0;
}

static void add_type(Encoder *encoder, unsigned field, const char *name, const char *unit) {
    add_number(&encoder->message, TYPE_NAME, string_index(encoder, name));
    add_number(&encoder->message, TYPE_UNIT, string_index(encoder, unit));
    add_message(&encoder->profile, field, &encoder->message);
}

static void add_head(Encoder *encoder, const Extract *extract, json_t *about) {
    static const char *const remarks[] = {"lost", "throttled", "stacks_ended_early_pct", "estimated_pct"};
    const Track *track = extract->track;
    bool is_time = !track || track->is_time;
    const char *name = is_time ? "cpu" : track->event, *unit = is_time ? "nanoseconds" : "count";
    string_index(encoder, "");
    add_type(encoder, PROFILE_SAMPLE_TYPE, "samples", "count");
    add_type(encoder, PROFILE_SAMPLE_TYPE, name, unit);
    add_type(encoder, PROFILE_PERIOD_TYPE, name, unit);
    add_number(&encoder->profile, PROFILE_PERIOD, MAX(extract->tally.period / MAX(extract->tally.samples, 1), 1));
    add_number(&encoder->profile, PROFILE_TIME, (uint64_t)extract->served.from_ns);
    add_number(&encoder->profile, PROFILE_DURATION, (uint64_t)(extract->served.to_ns - extract->served.from_ns));

    for (size_t i = 0; i < ELEMENTS(remarks); i++) {
        char text[64];
        if (json_object_get(about, remarks[i]) &&
            TEXT_FORMAT(text, "%s: %.15g", remarks[i], json_number_value(json_object_get(about, remarks[i]))))
            add_number(&encoder->profile, PROFILE_COMMENT, string_index(encoder, text));
    }
}

/* As if the file were loaded where it was linked, since Go's pprof takes addresses in a mapping at 0 to be such. */
static uint64_t shown_address(const Site *site, const MappingRow *mapping) {
    return site_shows_offset(site)
               ? location_naming_offset(site->location) - mapping->code.offset + mapping->code.address
               : 0;
}

static int compare_mappings(const void *a, const void *b) {
    const MappingRow *left = a, *right = b;
    return (left->weight < right->weight) - (left->weight > right->weight);
}

/* Readers take the first mapping for the program, so the heaviest comes first. */
static void add_mappings(Encoder *encoder, const Extract *extract) {
    DICT_FOREACH(Site, site, extract->sites) {
        MappingRow *row = dict_get(&encoder->mappings, &site->image);
        if (!row) {
            encoder->profile.failed = true;
            return;
        }
        if (row->limit == 0)
            row->code = resolver_first_code(site->image);
        row->limit = MAX(row->limit, shown_address(site, row) + 1);
        row->lacks_names |= !site->function && site->image->key.kind == IMAGE_FILE;
    }
    DICT_FOREACH(StackRow, row, extract->rows) {
        MappingRow *mapping = dict_find(&encoder->mappings, &extract_site(extract, row->leaf)->image);
        if (mapping && mapping->image->key.kind == IMAGE_FILE)
            mapping->weight += row->period;
    }
    dict_seal(&encoder->mappings);
    if (encoder->mappings.count > 0)
        qsort(encoder->mappings.rows, encoder->mappings.count, sizeof(MappingRow), compare_mappings);

    DICT_FOREACH(MappingRow, row, encoder->mappings) {
        BuildId id = image_build_id(row->image);
        row->id = dict_index(&encoder->mappings, row) + 1;
        add_number(&encoder->message, MAPPING_ID, row->id);
        add_number(&encoder->message, MAPPING_START, row->code.address);
        add_number(&encoder->message, MAPPING_END, row->limit);
        add_number(&encoder->message, MAPPING_OFFSET, row->code.offset);
        add_number(&encoder->message, MAPPING_FILE, string_index(encoder, row->image->shown_path));
        add_number(&encoder->message, MAPPING_BUILD_ID, string_index(encoder, build_id_format(&id).text));
        add_number(&encoder->message, MAPPING_HAS_FUNCTIONS, !row->lacks_names);
        add_message(&encoder->profile, PROFILE_MAPPING, &encoder->message);
    }
}

static uint64_t function_id(Encoder *encoder, const char *name) {
    uint64_t index = string_index(encoder, name);
    size_t count = encoder->functions.count;
    const uint64_t *row = dict_get(&encoder->functions, &index);
    encoder->profile.failed |= !row;
    if (encoder->functions.count > count) {
        add_number(&encoder->part, FUNCTION_ID, encoder->functions.count);
        add_number(&encoder->part, FUNCTION_NAME, index);
        add_number(&encoder->part, FUNCTION_SYSTEM_NAME, index);
        add_message(&encoder->profile, PROFILE_FUNCTION, &encoder->part);
    }
    return row ? dict_index(&encoder->functions, row) + 1 : 0;
}

/* A place in a file without a name gets no line, so that a reader that has the file's symbols names it. */
static void add_location(Encoder *encoder, const Site *site, uint64_t id) {
    const MappingRow *mapping = dict_find(&encoder->mappings, &site->image);
    const char *name = site->function ? site->function : site_shows_offset(site) ? NULL : site->image->name;
    encoder->profile.failed |= !mapping;
    add_number(&encoder->message, LOCATION_ID, id);
    add_number(&encoder->message, LOCATION_MAPPING, mapping ? mapping->id : 0);
    add_number(&encoder->message, LOCATION_ADDRESS, mapping ? shown_address(site, mapping) : 0);
    if (name) {
        add_number(&encoder->part, LINE_FUNCTION, function_id(encoder, name));
        add_message(&encoder->message, LOCATION_LINE, &encoder->part);
    }
    add_message(&encoder->profile, PROFILE_LOCATION, &encoder->message);
}

static void add_label(Encoder *encoder, const char *key, unsigned field, uint64_t value) {
    if (value == 0)
        return;
    add_number(&encoder->part, LABEL_KEY, string_index(encoder, key));
    add_number(&encoder->part, field, value);
    add_message(&encoder->labels, SAMPLE_LABEL, &encoder->part);
}

static void add_labels(Encoder *encoder, const Actor *actor) {
    CgroupNames names;
    cgroup_path_names(actor->cgroup ? actor->cgroup->text : "", &names);
    add_label(encoder, "process", LABEL_TEXT, string_index(encoder, actor->process));
    add_label(encoder, "thread", LABEL_TEXT, string_index(encoder, actor->thread));
    add_label(encoder, "pid", LABEL_NUMBER, (uint64_t)MAX(actor->pid, 0));
    add_label(encoder, "unit", LABEL_TEXT, string_index(encoder, names.unit));
    add_label(encoder, "pod_uid", LABEL_TEXT, string_index(encoder, names.pod_uid));
}

static void add_samples(Encoder *encoder, const Extract *extract) {
    CLEANUP(freep) size_t *label_starts = calloc(extract->actors.count + 1, sizeof(*label_starts));
    for (size_t i = 0; label_starts && i < extract->actors.count; i++) {
        add_labels(encoder, dict_at(&extract->actors, i));
        label_starts[i + 1] = encoder->labels.size;
    }
    if (!label_starts || !buffer_text(&encoder->labels)) {
        encoder->profile.failed = true;
        return;
    }

    CLEANUP(dict_clear) Dict merged = ledger_make(LEDGER_STACKS);
    DICT_FOREACH(StackRow, row, extract->rows) {
        StackRow on_any_cpu = {who_make(who_actor(row->who), 0, who_detail(row->who)), row->leaf, row->period,
                               row->samples};
        encoder->profile.failed |= ledger_add(&merged, &on_any_cpu.who) < 0;
    }
    DICT_FOREACH(StackRow, row, merged) {
        const size_t *start = &label_starts[who_actor(row->who)];
        add_varint(&encoder->part, row->leaf + 1);
        for (uint32_t at = who_detail(row->who); at > 0; at = extract->nodes.items[at].caller)
            add_varint(&encoder->part, extract->nodes.items[at].site + 1);
        add_message(&encoder->message, SAMPLE_LOCATIONS, &encoder->part);
        add_varint(&encoder->part, row->samples);
        add_varint(&encoder->part, MIN(row->period, INT64_MAX));
        add_message(&encoder->message, SAMPLE_VALUES, &encoder->part);
        buffer_add(&encoder->message, encoder->labels.data + start[0], start[1] - start[0]);
        add_message(&encoder->profile, PROFILE_SAMPLE, &encoder->message);
    }
}

DEFINE_CLEANUP(struct libdeflate_compressor *, libdeflate_free_compressor)

int pprof_write(const Inquiry *inquiry, const Extract *extract) {
    CLEANUP(encoder_clear)
    Encoder encoder = {
        .strings = DICT_SET_OF(Digest), .functions = DICT_SET_OF(uint64_t), .mappings = DICT_OF(MappingRow, limit)};
    add_head(&encoder, extract, inquiry->answer->about);
    add_mappings(&encoder, extract);
    for (size_t i = 0; i < extract->sites.count; i++)
        add_location(&encoder, extract_site(extract, i), i + 1);
    add_samples(&encoder, extract);

    CLEANUP(libdeflate_free_compressorp)
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
    Buffer *out = &inquiry->answer->body;
    size_t bound = compressor ? libdeflate_gzip_compress_bound(compressor, encoder.profile.size) : 0;
    if (!compressor || encoder.profile.failed || !buffer_reserve(out, bound))
        return -ENOMEM;
    out->size = libdeflate_gzip_compress(compressor, encoder.profile.data, encoder.profile.size, out->data, bound);
    return 0;
}
