#include "sample/record.h"

#define ID_FIELDS                                                                                    \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | \
     PERF_SAMPLE_IDENTIFIER)
#define RARE_FIELDS                                                                                      \
    (~(uint64_t)(ID_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD | PERF_SAMPLE_READ | \
                 PERF_SAMPLE_CALLCHAIN))

/* Newer than the oldest headers that this builds with. */
#define BRANCH_COUNTERS BIT(19)

typedef struct Words {
    const uint64_t *at, *end;
    bool overrun;
} Words;

Stream *stream_new(const struct perf_event_attr *attr, Track *track) {
    Stream *stream = malloc(sizeof(*stream));
    if (!stream)
        return NULL;
    *stream = (Stream){.references = 1, .attr = *attr, .track = track_ref(track)};
    if (attr->sample_type & PERF_SAMPLE_TIME)
        stream->time_index =
            1 + bit_count(attr->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID));
    return stream;
}

Stream *stream_ref(Stream *stream) {
    stream->references++;
    return stream;
}

Stream *stream_unref(Stream *stream) {
    if (stream && --stream->references == 0) {
        track_unref(stream->track);
        free(stream);
    }
    return NULL;
}

static uint64_t word_at(const Record *record, size_t index) {
    return index > 0 && index < record->size / sizeof(uint64_t) ? ((const uint64_t *)record)[index] : 0;
}

/* `fields` are the wanted one and those that follow it. */
static uint64_t trailing_word(const Stream *stream, const Record *record, uint64_t fields) {
    size_t from_end = bit_count(stream->attr.sample_type & fields);
    return stream->attr.sample_id_all ? word_at(record, record->size / sizeof(uint64_t) - from_end) : 0;
}

uint64_t record_time(const Stream *stream, const Record *record) {
    uint64_t time = record->type == PERF_RECORD_SAMPLE || stream->time_index == 0
                        ? word_at(record, stream->time_index)
                        : trailing_word(stream, record, ID_FIELDS & ~PERF_SAMPLE_TID);
    return time <= INT64_MAX / 2 ? time : 0;
}

uint64_t record_event_id(const Stream *stream, const Record *record) {
    uint64_t type = stream->attr.sample_type;
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    if (type & PERF_SAMPLE_IDENTIFIER)
        return is_sample ? word_at(record, 1) : trailing_word(stream, record, PERF_SAMPLE_IDENTIFIER);
    if (!(type & PERF_SAMPLE_ID))
        return 0;
    return is_sample
               ? word_at(record,
                         1 + bit_count(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)))
               : trailing_word(stream, record, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

/* Gives where they begin. */
static inline const uint64_t *take_items(Words *rest, uint64_t count, size_t words_each) {
    const uint64_t *first = rest->at;
    size_t left = (size_t)(rest->end - first);
    bool fits = count <= left && count * words_each <= left;
    rest->overrun |= !fits;
    rest->at = fits ? first + count * words_each : rest->end;
    return first;
}

static inline uint64_t take_word_if(Words *rest, bool present, uint64_t otherwise) {
    if (!present)
        return otherwise;
    rest->overrun |= rest->at == rest->end;
    return rest->at == rest->end ? 0 : *rest->at++;
}

static void take_readings(Words *rest, uint64_t format, Sample *sample) {
    size_t times = bit_count(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    bool is_group = format & PERF_FORMAT_GROUP;
    size_t count = take_word_if(rest, is_group, 1);
    take_items(rest, is_group ? times : 0, 1);
    sample->reading_id_index = 1 + (is_group ? 0 : times);
    sample->reading_words = sample->reading_id_index + bit_count(format & (PERF_FORMAT_ID | FORMAT_LOST));
    sample->readings = take_items(rest, count, sample->reading_words);
    sample->reading_count = format & PERF_FORMAT_ID ? count : 0;
}

static void take_branches(Words *rest, uint64_t branch_type, size_t words_after, Sample *sample) {
    sample->branch_count = take_word_if(rest, true, 0);
    /* The kernel leaves the index out when the driver gave no stack, and perf writes it always. */
    if (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX &&
        (sample->branch_count > 0 || (size_t)(rest->end - rest->at) > words_after))
        take_items(rest, 1, 1);
    sample->branches = take_items(rest, sample->branch_count, 3);
    if (branch_type & BRANCH_COUNTERS)
        take_items(rest, sample->branch_count, 1);
}

static void skip_registers(Words *rest, bool present, uint64_t mask) {
    if (take_word_if(rest, present, 0) != PERF_SAMPLE_REGS_ABI_NONE)
        take_items(rest, bit_count(mask), 1);
}

static void take_rare_fields(Words *rest, const struct perf_event_attr *attr, Sample *sample) {
    const uint64_t type = attr->sample_type;
    const uint64_t fixed_after = PERF_SAMPLE_WEIGHT_TYPE | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION |
                                 PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE |
                                 PERF_SAMPLE_CODE_PAGE_SIZE;
    const uint64_t varying_after =
        PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_AUX;
    if (type & PERF_SAMPLE_RAW) /* its size and its first bytes share a word */
        take_items(rest, ((uint64_t)(uint32_t)take_word_if(rest, true, 0) + 3) / 8, 1);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        take_branches(rest, attr->branch_sample_type, type & varying_after ? SIZE_MAX : bit_count(type & fixed_after),
                      sample);
    skip_registers(rest, type & PERF_SAMPLE_REGS_USER, attr->sample_regs_user);
    uint64_t stack_size = take_word_if(rest, type & PERF_SAMPLE_STACK_USER, 0);
    take_items(rest, stack_size > 0 ? stack_size / 8 + 1 : 0, 1);

    sample->weight = take_word_if(rest, type & PERF_SAMPLE_WEIGHT_TYPE, 0);
    if (type & PERF_SAMPLE_WEIGHT_STRUCT)
        sample->weight = (uint32_t)sample->weight;
    sample->data_source = take_word_if(rest, type & PERF_SAMPLE_DATA_SRC, 0);
    take_word_if(rest, type & PERF_SAMPLE_TRANSACTION, 0);
    skip_registers(rest, type & PERF_SAMPLE_REGS_INTR, attr->sample_regs_intr);
    take_word_if(rest, type & PERF_SAMPLE_PHYS_ADDR, 0);
    sample->cgroup = take_word_if(rest, type & PERF_SAMPLE_CGROUP, 0);
    take_word_if(rest, type & PERF_SAMPLE_DATA_PAGE_SIZE, 0);
    take_word_if(rest, type & PERF_SAMPLE_CODE_PAGE_SIZE, 0);
    take_items(rest, take_word_if(rest, type & PERF_SAMPLE_AUX, 0) / 8, 1);
}

bool sample_parse(const Stream *stream, const Record *record, Sample *sample) {
    const struct perf_event_attr *attr = &stream->attr;
    const uint64_t type = attr->sample_type, *words = (const uint64_t *)record;
    Words rest = {words + 1, words + record->size / sizeof(uint64_t), false};

    sample->mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    take_word_if(&rest, type & PERF_SAMPLE_IDENTIFIER, 0);
    sample->ip = take_word_if(&rest, type & PERF_SAMPLE_IP, 0);
    uint64_t task = take_word_if(&rest, type & PERF_SAMPLE_TID, UINT64_MAX);
    sample->pid = (int32_t)(uint32_t)task;
    sample->tid = (int32_t)(task >> 32);
    take_word_if(&rest, type & PERF_SAMPLE_TIME, 0);
    sample->address = take_word_if(&rest, type & PERF_SAMPLE_ADDR, 0);
    take_word_if(&rest, type & PERF_SAMPLE_ID, 0);
    take_word_if(&rest, type & PERF_SAMPLE_STREAM_ID, 0);
    sample->cpu = (uint32_t)take_word_if(&rest, type & PERF_SAMPLE_CPU, UINT32_MAX);
    sample->period = take_word_if(&rest, type & PERF_SAMPLE_PERIOD, attr->freq ? 1 : attr->sample_period);

    sample->reading_count = sample->branch_count = 0;
    sample->weight = sample->data_source = sample->cgroup = 0;
    if (type & PERF_SAMPLE_READ)
        take_readings(&rest, attr->read_format, sample);
    sample->depth = take_word_if(&rest, type & PERF_SAMPLE_CALLCHAIN, 0);
    sample->chain = take_items(&rest, sample->depth, 1);
    if (type & RARE_FIELDS)
        take_rare_fields(&rest, attr, sample);
    return !rest.overrun;
}
