#include "count/calibration.h"

#include <inttypes.h>

#include "common/known_loop.h"
#include "kernel/descriptor.h"
#include "kernel/kernel.h"

#define MOST_COUNTERS 32
#define SLOTS_CODE 0x400
#define LOOP_INSTRUCTIONS UINT64_C(200000)
#define LOOP_TRIES 3

static OpenRequest request_for(uint64_t config, pid_t tid, int cpu) {
    OpenRequest request = {.tid = tid, .cpu = cpu, .first = true};
    request.attr = (struct perf_event_attr){.size = sizeof(request.attr),
                                            .type = PERF_TYPE_HARDWARE,
                                            .config = config,
                                            .pinned = 1,
                                            .exclude_kernel = 1,
                                            .exclude_hv = 1};
    return request;
}

/* A pinned event that got no counter reads as empty. */
static bool read_count(int fd, uint64_t *count) {
    return fd >= 0 && descriptor_read(fd, count, sizeof(*count)) == sizeof(*count);
}

static void close_all(const int *fds, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (fds[i] >= 0)
            descriptor_close(fds[i]);
}

/* Fills the general counters. What still runs after that has a fixed one. */
static Counters count_free(const Machine *machine, const Pmu *pmu) {
    static const uint64_t fixed_events[FIXED_COUNT] = {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS,
                                                       PERF_COUNT_HW_REF_CPU_CYCLES};
    bool is_hybrid = machine->core_pmu_count > 1, is_x86 = strncmp(pmu->name, "cpu", 3) == 0;
    uint64_t filler = is_x86 ? PERF_COUNT_HW_BRANCH_INSTRUCTIONS : PERF_COUNT_HW_INSTRUCTIONS, count;
    OpenRequest requests[MOST_COUNTERS + FIXED_COUNT];
    int fds[ELEMENTS(requests)];
    size_t size = ELEMENTS(requests) - !machine_has_alias(machine, pmu->name, "slots");
    for (size_t i = 0; i < ELEMENTS(requests); i++) {
        uint64_t config = i < MOST_COUNTERS ? filler : fixed_events[i - MOST_COUNTERS];
        requests[i] = is_hybrid ? request_for(config | (uint64_t)pmu->type << 32, -1, cpu_mask_next(&pmu->cpus, 0))
                                : request_for(config, 0, -1);
    }
    requests[MOST_COUNTERS + FIXED_SLOTS].attr.type = pmu->type;
    requests[MOST_COUNTERS + FIXED_SLOTS].attr.config = SLOTS_CODE;
    kernel_open_events(requests, size, fds);

    Counters found = {.is_measured = fds[0] >= 0,
                      .fixed = size < ELEMENTS(requests) && is_hybrid ? BIT(FIXED_SLOTS) : 0};
    for (size_t i = 0; i < size; i++)
        if (read_count(fds[i], &count)) {
            found.general += i < MOST_COUNTERS;
            found.fixed |= i < MOST_COUNTERS ? 0 : BIT(i - MOST_COUNTERS);
        }
    close_all(fds, size);
    return found;
}

/* False if it is not known, as when the event would not open or the thread was on another type of core. */
static bool count_loop(uint64_t config, uint64_t *count) {
    struct {
        uint64_t count, enabled_ns, running_ns;
    } before, after;
    OpenRequest request = request_for(config, gettid(), -1);
    request.attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    int fd;
    kernel_open_events(&request, 1, &fd);
    bool is_known = fd >= 0 && descriptor_read(fd, &before, sizeof(before)) == sizeof(before) &&
                    known_loop(LOOP_INSTRUCTIONS / 2) && descriptor_read(fd, &after, sizeof(after)) == sizeof(after) &&
                    after.running_ns - before.running_ns == after.enabled_ns - before.enabled_ns;
    close_all(&fd, 1);
    *count = is_known ? after.count - before.count : 0;
    return is_known;
}

static void check_event(uint64_t config, const char *name, uint64_t least, uint64_t most, Problem *unsound) {
    uint64_t count = 0;
    for (int attempt = 0; attempt < LOOP_TRIES; attempt++)
        if (unsound->cause || !count_loop(config, &count) || (count >= least && count <= most))
            return;
    problem_set(unsound, CAUSE_UNSOUND_PMU, "use a hypervisor or a machine type that passes the PMU through",
                "the PMU counted %" PRIu64 " %s for a loop of %" PRIu64 " instructions, so it is not believed", count,
                name, LOOP_INSTRUCTIONS);
}

void calibration_run(Machine *machine) {
    Counters *counters = &machine->counters;
    VECTOR_FOREACH(pmu, machine->pmus) {
        Counters found = pmu->kind == PMU_CORE ? count_free(machine, pmu) : (Counters){0};
        if (found.is_measured && counters->is_measured) {
            found.general = MIN(found.general, counters->general);
            found.fixed &= counters->fixed;
        }
        *counters = found.is_measured ? found : *counters;
    }
    if (machine->core_pmu_count == 0)
        return;
    check_event(PERF_COUNT_HW_INSTRUCTIONS, "instructions", LOOP_INSTRUCTIONS * 9 / 10, LOOP_INSTRUCTIONS * 2,
                &counters->unsound);
    check_event(PERF_COUNT_HW_CPU_CYCLES, "cycles", LOOP_INSTRUCTIONS / 32, LOOP_INSTRUCTIONS * 10000,
                &counters->unsound);
}
