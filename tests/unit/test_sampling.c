/* Rings, the archive over a day, thinning, and the budget. */
#include "export/analysis.h"
#include "sample/budget.h"
#include "sample/ring.h"
#include "store/extract.h"
#include "store/replay.h"
#include "store/track_limit.h"
#include "testing.h"

#define START_NS (1800000000 * NS_PER_SECOND)
#define CODE UINT64_C(0x400000)
#define PERIOD 1000

static struct {
    Archive *archive;
    Stream *stream;
    Batch batch;
    Sorter sorter;
} bed;

static int set_up(void **state) {
    struct perf_event_attr attr = {.sample_period = PERIOD,
                                   .sample_type =
                                       PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN};
    Track *track = track_new("s", "cycles", &attr);
    (void)state;
    bed.stream = stream_new(&attr, track);
    track_unref(track);
    bed.archive = archive_new(&(Sources){.recorded = true, .symfs = ""}, START_NS);
    for (int32_t pid = 1; pid <= 2; pid++)
        process_map(tasks_process(&bed.archive->decoder.tasks, pid), &bed.archive->pool.images,
                    &(MappingNews){CODE, 2 * CODE, .executable = true, .path = "/app"});
    return 0;
}

static int tear_down(void **state) {
    (void)state;
    sorter_clear(&bed.sorter);
    batch_clear(&bed.batch);
    stream_unref(bed.stream);
    archive_free(bed.archive);
    memset(&bed, 0, sizeof(bed));
    return 0;
}

typedef struct StackSample {
    Record header;
    uint64_t ip, task, time, depth, chain[4];
} StackSample;

static StackSample make_sample(uint64_t pid, uint64_t leaf, uint64_t caller, uint64_t time) {
    return (StackSample){
        {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(StackSample)},   CODE + leaf, pid | pid << 32, time, 4,
        {(uint64_t)PERF_CONTEXT_USER, CODE + leaf, CODE + caller, CODE + 1}};
}

static void add_sample(StackSample sample) {
    memcpy(batch_reserve(&bed.batch, sizeof(sample)), &sample, sizeof(sample));
    batch_commit(&bed.batch, bed.stream, 0);
}

static void decode_until(int64_t now_ns) {
    assert_int_equal(sorter_add(&bed.sorter, &bed.batch, UINT64_MAX), 0);
    for (const Entry *entry; (entry = sorter_next(&bed.sorter));)
        assert_int_equal(decoder_take(&bed.archive->decoder, entry), 0);
    archive_advance(bed.archive, now_ns);
    archive_settle(bed.archive);
}

/* Of the leaves below `limit`. */
static uint64_t weight_below(const Extract *extract, uint64_t limit) {
    uint64_t weight = 0;
    DICT_FOREACH(StackRow, row, extract->rows)
        weight += site_offset(extract_site(extract, row->leaf)) < limit ? row->period : 0;
    return weight;
}

TEST(a_ring_gives_its_records_wherever_it_wraps) {
    enum {
        SIZE = 1024
    };
    CLEANUP(freep) struct perf_event_mmap_page *page = calloc(1, sizeof(*page) + SIZE);
    Ring ring = {.stream = bed.stream, .page = page, .size = SIZE};
    page->data_offset = sizeof(*page);
    for (uint64_t start = 0; start < SIZE; start += 8) {
        const StackSample samples[] = {make_sample(1, start, 2, 1), make_sample(2, start, 3, 2)};
        size_t before_end = MIN(sizeof(samples), SIZE - start);
        memcpy((char *)(page + 1) + start, samples, before_end);
        memcpy(page + 1, (const char *)samples + before_end, sizeof(samples) - before_end);
        page->data_tail = start + BIT(40);
        page->data_head = page->data_tail + sizeof(samples);
        ring_drain(&ring, &bed.batch);
        assert_int_equal(page->data_tail, page->data_head);

        assert_int_equal(sorter_add(&bed.sorter, &bed.batch, UINT64_MAX), 0);
        for (size_t i = 0; i < ELEMENTS(samples); i++)
            assert_memory_equal(&sorter_next(&bed.sorter)->record, &samples[i], sizeof(StackSample));
        assert_null(sorter_next(&bed.sorter));
    }
}

static void add_answers(Archive *archive, Buffer *out) {
    for (const char *const *name = (const char *const[]){"branches", "blocks", NULL}; *name; name++) {
        CLEANUP(answer_clear) Answer answer = {0};
        Query query = QUERY_DEFAULT;
        Error error;
        assert_int_equal(analysis_find(*name)->run(&(Inquiry){archive, &archive->host, &query, &answer, &error}), 0);
        buffer_add_text(out, strstr(buffer_text(&answer.body), "\"event\""));
    }
}

typedef struct BranchSample {
    Record header;
    uint64_t ip, task, time, count, entries[6][3];
} BranchSample;

TEST(branches_through_a_ring_are_as_from_a_file) {
    enum {
        SIZE = 512
    };
    struct {
        Record header;
        struct perf_event_attr attr;
    } description = {{64, 0, sizeof(description)}, {.size = sizeof(description.attr), .sample_period = PERIOD}};
    const struct {
        Record header;
        uint64_t task, start, size, offset;
        char path[8];
    } mapping = {{PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sizeof(mapping)}, 1 | BIT(32), CODE, CODE, 0, "/app"};
    description.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_BRANCH_STACK;
    description.attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_TYPE_SAVE;
    bed.stream->attr = description.attr;

    CLEANUP(buffer_clear) Buffer file = {0}, from_ring = {0}, from_file = {0};
    buffer_add(&file, "PERFILE2\x10\0\0\0\0\0\0", 16);
    buffer_add(&file, &description, sizeof(description));
    buffer_add(&file, &mapping, sizeof(mapping));

    CLEANUP(freep) struct perf_event_mmap_page *page = calloc(1, sizeof(*page) + SIZE);
    Ring ring = {.stream = bed.stream, .page = page, .size = SIZE};
    page->data_offset = sizeof(*page);
    /* A sample has an odd number of words, so it starts at each in turn. */
    for (uint64_t number = 0, seed = 3; number < SIZE / 8; number++) {
        BranchSample sample = {
            {PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof(sample)}, CODE, 1 | BIT(32), number + 1, 6, {{0}}};
        for (size_t i = 0; i < sample.count; i++) {
            sample.entries[i][0] = CODE + 0x800 * random_below(&seed, 4) + 0x20;
            sample.entries[i][1] = CODE + 0x800 * random_below(&seed, 4);
            sample.entries[i][2] = random_below(&seed, 1 << 9) & ~(uint64_t)8;
            sample.entries[i][2] |= random_below(&seed, 7) << 20;
        }
        buffer_add(&file, &sample, sizeof(sample));
        for (size_t i = 0; i < sizeof(sample); i++)
            ((char *)(page + 1))[page->data_head++ % SIZE] = ((const char *)&sample)[i];
        ring_drain(&ring, &bed.batch);
        decode_until(START_NS + (int64_t)number * NS_PER_SECOND);
    }

    CLEANUP(archive_freep) Archive *recorded = NULL;
    Error error;
    int fd = memory_file(file.data, file.size);
    assert_int_equal(lseek(fd, 0, SEEK_SET), 0);
    assert_int_equal(replay_load(fd, &bed.archive->resolver.sources, (Omissions){.times = true}, &recorded, &error), 0);
    add_answers(bed.archive, &from_ring);
    add_answers(recorded, &from_file);
    assert_contains(buffer_text(&from_ring), "\"branches\":384,");
    assert_string_equal(buffer_text(&from_ring), buffer_text(&from_file));
}

TEST(records_of_many_rings_come_out_in_order_and_once) {
    uint64_t seed = 1, last = 0, count = 0;
    for (uint64_t round = 0; round <= 50; round++) {
        for (int ring = 0; ring < 7 && round < 50; ring++)
            for (uint64_t i = 0, time = round * 1000 + 1; i < 10; i++)
                add_sample(make_sample(1, 0, 0, time += random_below(&seed, 140)));
        assert_int_equal(sorter_add(&bed.sorter, &bed.batch, round * 1000), 0);
        for (const Entry *entry; (entry = sorter_next(&bed.sorter)); count++) {
            assert_true(entry->time >= last);
            last = entry->time;
        }
    }
    assert_int_equal(count, 50 * 7 * 10);
}

/* Nearly every sample differs. A quarter of the leaves are low, but in one minute all are. */
TEST(a_day_fits_its_memory_and_keeps_each_window_right) {
    const int64_t day = 86400, spike = day + 3600 - 9 * INT64_C(3600), end = day + 3600, rate = 12;
    uint64_t seed = 2;
    bed.archive->keep_ns = NS_PER_DAY;
    bed.archive->max_bytes = 4 << 20;
    for (int64_t second = 0; second < end; second++) {
        for (int64_t i = 0; i < rate; i++)
            add_sample(make_sample(1 + (i < 4),
                                   random_below(&seed, second >= spike && second < spike + 60 ? 10000 : 40000),
                                   2 + random_below(&seed, 5000), 0));
        decode_until(START_NS + (second + 1) * NS_PER_SECOND);
        assert_true(bed.archive->bytes <= bed.archive->max_bytes);
    }
    assert_true(bed.archive->thinned_rows > 0 && bed.archive->slices.count < 600);

    Extract extract;
    assert_int_equal(extract_make(&extract, bed.archive, &(Selection){0}, RANGE_ALL, LEDGER_STACKS), 0);
    int64_t seconds = (extract.served.to_ns - extract.served.from_ns) / NS_PER_SECOND;
    assert_in_range(seconds, day, day + 300);
    assert_int_equal(extract.tally.samples, seconds * rate);
    assert_int_equal(extract.weight, seconds * rate * PERIOD);
    assert_in_range(1000 * weight_below(&extract, 10000) / extract.weight, 243, 257);
    assert_true(extract.estimated > extract.weight / 2);
    extract_clear(&extract);

    assert_int_equal(extract_make(&extract, bed.archive, &(Selection){.process = "2"}, RANGE_ALL, LEDGER_STACKS), 0);
    assert_in_range(1000 * extract.weight / (seconds * rate * PERIOD), 330, 337);
    extract_clear(&extract);

    Range minute = {START_NS + spike * NS_PER_SECOND, START_NS + (spike + 60) * NS_PER_SECOND};
    assert_int_equal(extract_make(&extract, bed.archive, &(Selection){0}, minute, LEDGER_STACKS), 0);
    assert_int_equal(extract.served.from_ns, minute.from_ns);
    assert_int_equal(extract.served.to_ns, minute.from_ns + 5 * NS_PER_MINUTE);
    assert_in_range(100 * weight_below(&extract, 10000) / extract.weight, 31, 49);
    extract_clear(&extract);

    minute = (Range){START_NS + (end - 61) * NS_PER_SECOND, START_NS + (end - 1) * NS_PER_SECOND};
    assert_int_equal(extract_make(&extract, bed.archive, &(Selection){0}, minute, LEDGER_STACKS), 0);
    assert_memory_equal(&extract.served, &minute, sizeof(minute));
    assert_int_equal(extract.estimated, 0);
    extract_clear(&extract);
}

TEST(samplers_that_come_and_go_leave_the_latest_and_the_steady_one) {
    const int64_t seconds = 1000;
    Stream *steady = bed.stream;
    for (int64_t second = 0; second < seconds; second++) {
        Track *track = track_new("passing", "cs", &steady->attr);
        bed.stream = stream_new(&steady->attr, track);
        add_sample(make_sample(1, 1, 2, 0));
        assert_true(batch_hold(&bed.batch, bed.stream));
        stream_unref(bed.stream);
        track_unref(track);
        bed.stream = steady;
        add_sample(make_sample(1, 1, 2, 0));
        decode_until(START_NS + (second + 1) * NS_PER_SECOND);
    }
    assert_int_equal(bed.archive->pool.actors.count, TRACK_LIMIT);

    CLEANUP(extract_clear) Extract extract;
    assert_int_equal(extract_make(&extract, bed.archive, &(Selection){.sampler = "s"}, RANGE_ALL, LEDGER_STACKS), 0);
    assert_int_equal(extract.weight, seconds * PERIOD);
}

TEST(stacks_are_the_same_after_a_collection) {
    bed.archive->keep_ns = 5 * NS_PER_SECOND;
    for (uint64_t second = 0; second < 30; second++) {
        add_sample(make_sample(1, second, 100 + second, 0));
        add_sample(make_sample(1, 29, 129, 0));
        decode_until(START_NS + (int64_t)(second + 1) * NS_PER_SECOND);
        archive_collect(bed.archive);
    }
    assert_int_equal(bed.archive->pool.stacks.count, 1 + 5);

    CLEANUP(extract_clear) Extract extract;
    assert_int_equal(extract_make(&extract, bed.archive, &(Selection){0}, RANGE_ALL, LEDGER_STACKS), 0);
    assert_int_equal(extract.rows.count, 2 * 5 - 1);
    DICT_FOREACH(StackRow, row, extract.rows)
        assert_int_equal(site_offset(extract_site(&extract, extract.nodes.items[who_detail(row->who)].site)),
                         100 + site_offset(extract_site(&extract, row->leaf)));
}

TEST(the_budget_holds_and_gives_the_rate_back) {
    const double allowed = 0.01;
    Budget budget = {.slowdown = 1};
    assert_false(budget_charge(&budget, 2.5 * allowed * NS_PER_SECOND, NS_PER_SECOND, allowed));

    double spent = 0;
    for (int second = 0; second < 600; second++) {
        double cost_ns = 40 * allowed * NS_PER_SECOND / budget.slowdown;
        spent += second > 0 ? cost_ns : 0;
        budget_charge(&budget, cost_ns, NS_PER_SECOND, allowed);
    }
    assert_in_range(100 * spent / (600 * allowed * NS_PER_SECOND), 40, 100);
    for (int second = 0; second < 60; second++)
        budget_charge(&budget, 0.3 * allowed * NS_PER_SECOND / budget.slowdown, NS_PER_SECOND, allowed);
    assert_true(budget.slowdown == 1);
}

#define BED_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        BED_TEST(a_ring_gives_its_records_wherever_it_wraps),
        BED_TEST(branches_through_a_ring_are_as_from_a_file),
        BED_TEST(records_of_many_rings_come_out_in_order_and_once),
        BED_TEST(a_day_fits_its_memory_and_keeps_each_window_right),
        BED_TEST(samplers_that_come_and_go_leave_the_latest_and_the_steady_one),
        BED_TEST(stacks_are_the_same_after_a_collection),
        cmocka_unit_test(the_budget_holds_and_gives_the_rate_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
