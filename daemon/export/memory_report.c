#include "export/memory_report.h"

#include <fcntl.h>

#include "common/text.h"
#include "export/waiters.h"

typedef struct Loads {
    uint64_t samples, latency;
} Loads;

typedef struct LevelSums {
    Loads all, classes[LATENCY_CLASS_COUNT];
    uint64_t tlb_misses, locked, hitm;
} LevelSums;

typedef struct NodeSums {
    int64_t node;
    Loads all, local_dram, remote;
} NodeSums;

typedef struct Sums {
    uint64_t kinds[ACCESS_KIND_COUNT];
    LevelSums whole, levels[LEVEL_COUNT];
} Sums;

int memory_extract(const Inquiry *inquiry, Ledger ledger, Extract *extract) {
    int r = inquiry_extract(inquiry, inquiry->query->range, ledger, extract);
    if (r == 0 && inquiry->archive->has_spe && extract->tally.accesses == 0)
        return FAIL(inquiry->error, -EINVAL,
                    "the recording is of Arm SPE, which is not supported; use perf mem report");
    return r;
}

json_t *memory_about(const Inquiry *inquiry, const Extract *extract) {
    json_t *about = inquiry_about(inquiry, extract);
    const Track *track = extract->track;
    json_put(&about, "samples", json_count(extract->samples));
    if (extract->tally.accesses == 0) {
        json_put(
            &about, "note",
            json_string(inquiry->archive->resolver.sources.recorded
                            ? "the recording has no memory samples here; perf mem record makes them"
                            : "there are no memory samples in this window; the status says which samplers take them"));
        return about;
    }
    json_put(&about, "latency_of", json_string(track_latency_kind(track)));
    json_put(&about, "min_latency", json_count(track->min_latency));
    if (track->fixed_period > 0)
        json_put(&about, "sample_period", json_count(track->fixed_period));
    if (strstr(track->event, IBS_PMU))
        json_put(&about, "note", json_string("IBS times a miss in L1 alone, so a hit has latency 0"));
    return about;
}

static void add_loads(Loads *loads, const LevelRow *row, bool applies) {
    loads->samples += applies ? row->samples : 0;
    loads->latency += applies ? row->latency : 0;
}

static void add_to_level(LevelSums *sums, const LevelRow *row, MemoryAccess access) {
    add_loads(&sums->all, row, true);
    add_loads(&sums->classes[access.latency_class], row, true);
    sums->tlb_misses += access.missed_tlb ? row->samples : 0;
    sums->locked += access.is_locked ? row->samples : 0;
    sums->hitm += access.is_hitm ? row->samples : 0;
}

static int add_up(const Extract *extract, const Topology *topology, Sums *sums, Dict *nodes) {
    DICT_FOREACH(LevelRow, row, extract->rows) {
        MemoryAccess access = {.word = who_detail(row->who)};
        uint32_t cpu = who_cpu(row->who);
        sums->kinds[access.kind] += row->samples;
        if (access.kind != ACCESS_LOAD)
            continue;
        add_to_level(&sums->whole, row, access);
        add_to_level(&sums->levels[access.level], row, access);

        bool is_placed = cpu < topology->cpus.count && cpu_mask_has(&topology->online, (int)cpu);
        NodeSums *node = dict_get(nodes, &(int64_t){is_placed ? topology->cpus.items[cpu].place.node : PLACE_NONE});
        if (!node)
            return -ENOMEM;
        add_loads(&node->all, row, true);
        add_loads(&node->local_dram, row, access.level == LEVEL_LOCAL_DRAM);
        add_loads(&node->remote, row, access.is_remote);
    }
    return 0;
}

static json_t *mean_of(Loads loads) {
    return loads.samples > 0 ? json_quotient((double)loads.latency, (double)loads.samples) : json_null();
}

/* The mean of the class that it falls in. */
static json_t *percentile(const LevelSums *sums, unsigned percent) {
    const Loads *found = sums->classes;
    for (uint128 below = found->samples; below * 100 < (uint128)sums->all.samples * percent; below += found->samples)
        found++;
    return mean_of(*found);
}

static void put_level(json_t **object, const LevelSums *sums) {
    json_put(object, "latency_cycles", json_count(sums->all.latency));
    json_put(object, "mean", mean_of(sums->all));
    json_put(object, "p50", percentile(sums, 50));
    json_put(object, "p90", percentile(sums, 90));
    json_put(object, "p99", percentile(sums, 99));
    json_put(object, "tlb_misses", json_count(sums->tlb_misses));
    json_put(object, "locked", json_count(sums->locked));
    json_put(object, "hitm", json_count(sums->hitm));
}

static json_t *list_levels(const Sums *sums) {
    json_t *levels = json_object();
    for (Level index = 0; index < LEVEL_COUNT; index++) {
        const LevelSums *level = &sums->levels[index];
        if (level->all.samples == 0)
            continue;
        json_t *object = json_pack("{so so}", "samples", json_count(level->all.samples), "latency_pct",
                                   json_percent((double)level->all.latency, (double)sums->whole.all.latency));
        put_level(&object, level);
        json_put(&levels, level_name(index), object);
    }
    return levels;
}

static int compare_nodes(const void *a, const void *b) {
    int64_t left = ((const NodeSums *)a)->node, right = ((const NodeSums *)b)->node;
    return (left > right) - (left < right);
}

static json_t *describe_loads(Loads loads) {
    return json_pack("{so so}", "samples", json_count(loads.samples), "mean", mean_of(loads));
}

static json_t *list_nodes(Dict *nodes) {
    json_t *list = json_array();
    dict_seal(nodes);
    if (nodes->count > 0)
        qsort(nodes->rows, nodes->count, sizeof(NodeSums), compare_nodes);
    DICT_FOREACH(NodeSums, node, *nodes)
        json_push(&list, json_pack("{so so so so}", "node", node->node < 0 ? json_null() : json_integer(node->node),
                                   "loads", describe_loads(node->all), "local_dram", describe_loads(node->local_dram),
                                   "remote", describe_loads(node->remote)));
    return list;
}

int analyse_memory(const Inquiry *inquiry) {
    CLEANUP(extract_clear) Extract extract = {0};
    CLEANUP(topology_clear) Topology own = {0};
    CLEANUP(dict_clear) Dict nodes = DICT_OF(NodeSums, all);
    CLEANUP(freep) Sums *sums = calloc(1, sizeof(*sums));
    bool is_recorded = inquiry->archive->resolver.sources.recorded;
    CLEANUP(closep) int sysfs_fd = is_recorded ? -1 : open("/sys", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (sysfs_fd >= 0 && topology_read(&own, sysfs_fd) < 0)
        topology_clear(&own);
    int r = sums ? memory_extract(inquiry, LEDGER_LEVELS, &extract) : -ENOMEM;
    if (r < 0 || (r = add_up(&extract, is_recorded ? &inquiry->archive->topology : &own, sums, &nodes)) < 0)
        return r;

    json_auto_t *document = memory_about(inquiry, &extract);
    json_put(&document, "samples", json_count(extract.weight));
    json_put(&document, "loads", json_count(sums->kinds[ACCESS_LOAD]));
    json_put(&document, "stores", json_count(sums->kinds[ACCESS_STORE]));
    json_put(&document, "page_faults", json_count(sums->kinds[ACCESS_FAULT]));
    put_level(&document, &sums->whole);
    json_put(&document, "levels", list_levels(sums));
    json_put(&document, "nodes", list_nodes(&nodes));
    r = waiters_put(inquiry, &document);
    return r < 0 ? r : inquiry_answer(inquiry, TAKE(document));
}
