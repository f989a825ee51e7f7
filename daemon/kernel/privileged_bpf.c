#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "common/cpu_mask.h"
#include "common/embed.h"
#include "common/log.h"
#include "embedded_bpf.h"
#include "kernel/privileged.h"

#define SLOT_LIMIT (1 << 17)
#define BIN_LIMIT (1 << 14)
#define UNMATCHED_CGROUPS 16384
#define SUM_BYTES_MAX ((uint64_t)256 << 20)

EMBED_BUILT(cgroups_program, "daemon/cgroups.bpf.o");
EMBED_BUILT(probe_program, "daemon/probe.bpf.o");

typedef struct bpf_object BpfObject;

static int log_libbpf(enum libbpf_print_level level, const char *format, va_list arguments) {
    char text[512];
    if (level == LIBBPF_WARN && vsnprintf(text, sizeof(text), format, arguments) > 0)
        log_debug("%.*s", (int)strcspn(text, "\n"), text);
    return 0;
}

typedef struct MapSize {
    const char *name;
    uint32_t count;
    uint32_t value_bytes; /* 0 for as declared */
} MapSize;

typedef struct Loading {
    const void *code, *shape;
    size_t code_bytes, shape_bytes;
    const MapSize *maps;
    size_t map_count, given_count; /* the daemon gets the first so many */
    const char *only_program;      /* or NULL for all */
    /* Gives a descriptor that keeps the program attached, or -1 with errno. */
    int (*attach)(int program_fd, const void *shape);
} Loading;

static int keep(int fd, Message *reply) {
    if (fd < 0)
        return negative_errno();
    reply->fds[reply->fd_count++] = fd;
    return 0;
}

static int shape_maps(const BpfObject *object, const Loading *loading) {
    int r = bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"), loading->shape,
                                       loading->shape_bytes);
    for (const MapSize *size = loading->maps; r == 0 && size < loading->maps + loading->map_count; size++) {
        struct bpf_map *map = bpf_object__find_map_by_name(object, size->name);
        r = bpf_map__set_max_entries(map, size->count);
        if (r == 0 && size->value_bytes)
            r = bpf_map__set_value_size(map, size->value_bytes);
    }
    return r;
}

static int load_object(BpfObject *object, const Loading *loading, Message *reply) {
    struct bpf_program *program = NULL;
    while (loading->only_program && (program = bpf_object__next_program(object, program)))
        bpf_program__set_autoload(program, streq(bpf_program__name(program), loading->only_program));
    int r = shape_maps(object, loading);
    if (r == 0)
        r = bpf_object__load(object);
    for (size_t i = 0; r == 0 && i < loading->given_count; i++)
        r = keep(fcntl(bpf_object__find_map_fd_by_name(object, loading->maps[i].name), F_DUPFD_CLOEXEC, 0), reply);
    while (r == 0 && (program = bpf_object__next_program(object, program)))
        if (bpf_program__autoload(program))
            r = keep(loading->attach(bpf_program__fd(program), loading->shape), reply);
    return r;
}

static int load(const Loading *loading, Message *reply) {
    libbpf_set_print(log_libbpf);
    BpfObject *object = bpf_object__open_mem(loading->code, loading->code_bytes, NULL);
    int r = object ? load_object(object, loading, reply) : negative_errno();
    bpf_object__close(object);
    malloc_trim(0); /* the kernel's types took megabytes */
    return r;
}

static int attach_meter(int program_fd, const void *shape) {
    (void)shape;
    return bpf_raw_tracepoint_open(NULL, program_fd);
}

int privileged_load_meter(const MeterShape *shape, Message *reply) {
    if (shape->cpu_count > CPU_LIMIT || shape->event_count > CGROUP_EVENT_LIMIT ||
        shape->slot_count <= FIXED_SLOT_COUNT || shape->slot_count > SLOT_LIMIT)
        return -EINVAL;
    const uint32_t sum_bytes = (TIME_WORD_COUNT + shape->event_count) * sizeof(uint64_t);
    if ((uint64_t)sum_bytes * shape->cpu_count * shape->slot_count > SUM_BYTES_MAX)
        return -E2BIG;
    const MapSize maps[] = {
        [METER_CPUS] = {"cpus", shape->cpu_count, 0},
        [METER_STATES] = {"states", shape->slot_count, 0},
        [METER_PATHS] = {"paths", shape->slot_count, 0},
        [METER_SUMS] = {"sums", shape->cpu_count * shape->slot_count, sum_bytes},
        [METER_EVENTS] = {"events", shape->cpu_count * shape->event_count, 0},
        {"slots", shape->slot_count + UNMATCHED_CGROUPS, 0},
    };
    return load(&(Loading){cgroups_program, shape, EMBEDDED_SIZE(cgroups_program), sizeof(*shape), maps, ELEMENTS(maps),
                           METER_FIRST_LINK, NULL, attach_meter},
                reply);
}

/* The program hangs on the tracepoint, so one event that is never enabled serves for all CPUs. */
static int attach_probe(int program_fd, const void *probe) {
    const ProbeShape *shape = probe;
    if (!shape->is_system_call)
        return bpf_raw_tracepoint_open(shape->tracepoint, program_fd);
    OpenRequest request = {.tid = -1, .cpu = sched_getcpu(), .first = true};
    request.attr = (struct perf_event_attr){
        .size = sizeof(request.attr), .type = PERF_TYPE_TRACEPOINT, .config = shape->tracepoint_id, .disabled = 1};
    CLEANUP(closep) int fd = -1;
    privileged_open_events(&request, 1, &fd);
    errno = fd < 0 ? -fd : 0;
    return fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) < 0 ? -1 : take_fd(&fd);
}

int privileged_load_probe(const ProbeShape *shape, Message *reply) {
    if (shape->cpu_count > CPU_LIMIT || shape->bin_count > BIN_LIMIT ||
        !memchr(shape->tracepoint, '\0', sizeof(shape->tracepoint)))
        return -EINVAL;
    uint32_t value_count = shape->breakdown == BREAKDOWN_VALUES ? shape->bin_count : 1;
    const MapSize maps[] = {
        [PROBE_COMMON] = {"common", 1, 0},
        [PROBE_WORDS] = {"words", (uint32_t)(shape->cpu_count * PROBE_CPU_WORDS(shape->bin_count)), 0},
        [PROBE_VALUES] = {"values", value_count, 0},
        [PROBE_GATES] = {"gates", shape->cpu_count, 0},
        [PROBE_OUTPUTS] = {"outputs", shape->cpu_count, 0},
        {"bins", value_count, 0},
    };
    return load(&(Loading){probe_program, shape, EMBEDDED_SIZE(probe_program), sizeof(*shape), maps, ELEMENTS(maps),
                           PROBE_LINK, shape->is_system_call ? "on_system_call" : "on_tracepoint", attach_probe},
                reply);
}

int privileged_feed_map(int map_fd, const uint32_t *indexes, const int *fds, size_t count) {
    struct bpf_map_info map = {0};
    if (bpf_obj_get_info_by_fd(map_fd, &map, &(uint32_t){sizeof(map)}) < 0 || map.type != BPF_MAP_TYPE_PERF_EVENT_ARRAY)
        return -EBADF;
    for (size_t i = 0; i < count; i++)
        if (bpf_map_update_elem(map_fd, &indexes[i], &fds[i], BPF_ANY) < 0)
            return negative_errno();
    return 0;
}
