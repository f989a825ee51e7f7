#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <malloc.h>

#include "common/cpu_mask.h"
#include "common/embed.h"
#include "common/log.h"
#include "embedded_bpf.h"
#include "kernel/privileged.h"

#define SLOT_LIMIT (1 << 17)
#define UNMATCHED_CGROUPS 16384
#define SUM_BYTES_MAX ((uint64_t)256 << 20)

EMBED_BUILT(cgroups_program, "daemon/cgroups.bpf.o");

typedef struct bpf_object BpfObject;
DEFINE_CLEANUP(BpfObject *, bpf_object__close)

static int log_libbpf(enum libbpf_print_level level, const char *format, va_list arguments) {
    char text[512];
    if (level == LIBBPF_WARN && vsnprintf(text, sizeof(text), format, arguments) > 0)
        log_debug("%.*s", (int)strcspn(text, "\n"), text);
    return 0;
}

static int shape_maps(const BpfObject *object, const MeterShape *shape, struct bpf_map **maps) {
    const uint32_t sum_bytes = (TIME_WORD_COUNT + shape->event_count) * sizeof(uint64_t);
    const struct {
        const char *name;
        uint32_t count;
    } sizes[] = {
        [METER_CPUS] = {"cpus", shape->cpu_count},
        [METER_STATES] = {"states", shape->slot_count},
        [METER_PATHS] = {"paths", shape->slot_count},
        [METER_SUMS] = {"sums", shape->cpu_count * shape->slot_count},
        [METER_EVENTS] = {"events", shape->cpu_count * shape->event_count},
        {"slots", shape->slot_count + UNMATCHED_CGROUPS},
    };
    if ((uint64_t)sum_bytes * shape->cpu_count * shape->slot_count > SUM_BYTES_MAX)
        return -E2BIG;
    int r = bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"), shape, sizeof(*shape));
    for (size_t i = 0; r == 0 && i < ELEMENTS(sizes); i++)
        r = bpf_map__set_max_entries(maps[i] = bpf_object__find_map_by_name(object, sizes[i].name), sizes[i].count);
    return r < 0 ? r : bpf_map__set_value_size(maps[METER_SUMS], sum_bytes);
}

static int keep(int fd, Message *reply) {
    if (fd < 0)
        return negative_errno();
    reply->fds[reply->fd_count++] = fd;
    return 0;
}

static int load(const MeterShape *shape, Message *reply) {
    struct bpf_map *maps[METER_FIRST_LINK + 1] = {0};
    struct bpf_program *program;
    CLEANUP(bpf_object__closep)
    BpfObject *object = bpf_object__open_mem(cgroups_program, EMBEDDED_SIZE(cgroups_program), NULL);
    int r = object ? shape_maps(object, shape, maps) : negative_errno();
    if (r == 0)
        r = bpf_object__load(object);
    for (size_t i = 0; r == 0 && i < METER_FIRST_LINK; i++)
        r = keep(fcntl(bpf_map__fd(maps[i]), F_DUPFD_CLOEXEC, 0), reply);
    if (r == 0)
        bpf_object__for_each_program(program, object) if (r == 0) r =
            keep(bpf_raw_tracepoint_open(NULL, bpf_program__fd(program)), reply);
    return r;
}

int privileged_load_meter(const MeterShape *shape, Message *reply) {
    if (shape->cpu_count > CPU_LIMIT || shape->event_count > CGROUP_EVENT_LIMIT ||
        shape->slot_count <= FIXED_SLOT_COUNT || shape->slot_count > SLOT_LIMIT)
        return -EINVAL;
    libbpf_set_print(log_libbpf);
    int r = load(shape, reply);
    malloc_trim(0); /* the kernel's types took megabytes */
    return r;
}

int privileged_feed_meter(int map_fd, const uint32_t *indexes, const int *fds, size_t count) {
    struct bpf_map_info map = {0};
    if (bpf_obj_get_info_by_fd(map_fd, &map, &(uint32_t){sizeof(map)}) < 0 || map.type != BPF_MAP_TYPE_PERF_EVENT_ARRAY)
        return -EBADF;
    for (size_t i = 0; i < count; i++)
        if (bpf_map_update_elem(map_fd, &indexes[i], &fds[i], BPF_ANY) < 0)
            return negative_errno();
    return 0;
}
