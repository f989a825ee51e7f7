#include "count/probe_program.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include "count/diagnose.h"
#include "count/totals.h"
#include "kernel/descriptor.h"

#define FIRST_PID_NAMESPACE 0xeffffffcU

typedef struct Gate {
    uint32_t cpu;
    int fd;
    void *page;
} Gate;

struct ProbeProgram {
    int fds[PROBE_FD_COUNT];
    void *maps[PROBE_GATES];
    size_t map_bytes[PROBE_GATES];
    size_t cpu_count, cpu_words;
    VECTOR(Gate) gates;
    uint64_t baselines[];
};

ProbeProgram *probe_program_free(ProbeProgram *program) {
    if (!program)
        return NULL;
    for (size_t i = 0; i < PROBE_GATES; i++)
        if (program->maps[i])
            munmap(program->maps[i], program->map_bytes[i]);
    for (size_t i = 0; i < PROBE_FD_COUNT; i++)
        if (program->fds[i] >= 0)
            (i == PROBE_LINK ? descriptor_close_later : descriptor_close)(program->fds[i]);
    VECTOR_FOREACH(gate, program->gates) {
        (void)descriptor_disable(gate->fd);
        if (gate->page)
            descriptor_unmap(gate->page, (size_t)getpagesize());
        descriptor_close_later(gate->fd);
    }
    VECTOR_CLEAR(program->gates);
    free(program);
    return NULL;
}

static void open_gate(ProbeProgram *program, const ProbePlan *plan, int cpu, const Machine *machine, Problem *problem) {
    OpenRequest request = {probe_gate_attr(plan), -1, cpu, true};
    Gate *gate = &program->gates.items[program->gates.count];
    *gate = (Gate){.cpu = (uint32_t)cpu};
    kernel_open_events(&request, 1, &gate->fd);
    if (gate->fd < 0) {
        if (gate->fd != -ENODEV) /* it has just gone offline */
            diagnose_open(problem, gate->fd, &request, plan->base.events.items, machine);
        return;
    }
    program->gates.count++;
    int r = plan->filter[0] ? kernel_set_filter(gate->fd, plan->filter) : 0;
    if (r < 0)
        problem_set(problem, CAUSE_NOT_SUPPORTED, "simplify Filter=", "the kernel refuses the filter: %s",
                    strerror(-r));
    else if ((r = descriptor_map(gate->fd, (size_t)getpagesize(), false, &gate->page)) < 0)
        diagnose_locked_memory(problem, r);
}

static int attach(ProbeProgram *program, const ProbeShape *shape) {
    int r = kernel_load_probe(shape, program->fds);
    for (size_t i = 0; r == 0 && i < PROBE_GATES; i++) {
        void *map = mmap(NULL, program->map_bytes[i], PROT_READ | PROT_WRITE, MAP_SHARED, program->fds[i], 0);
        if (map == MAP_FAILED)
            return negative_errno();
        program->maps[i] = map;
    }
    /* Only now, so that the program has seen every record that a gate writes. */
    VECTOR_FOREACH(gate, program->gates) {
        r = r < 0 ? r : kernel_feed_map(program->fds[PROBE_GATES], &gate->cpu, &gate->fd, 1);
        r = r < 0 ? r : descriptor_enable(gate->fd);
    }
    return r;
}

static uint32_t own_pid_namespace(void) {
    struct stat status;
    return stat("/proc/self/ns/pid", &status) < 0 || status.st_ino == FIRST_PID_NAMESPACE ? 0 : (uint32_t)status.st_ino;
}

int probe_program_open(const ProbePlan *plan, const Machine *machine, int64_t born_before_ns, ProbeProgram **ret,
                       Problem *problem) {
    ProbeShape shape = plan->shape;
    shape.cpu_count = (uint32_t)MAX((size_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1), machine->topology.cpus.count);
    shape.page_bytes = (uint32_t)getpagesize();
    shape.pid_namespace = own_pid_namespace();
    shape.born_before_ns = (uint64_t)born_before_ns;

    size_t words = PROBE_CPU_WORDS(shape.bin_count);
    ProbeProgram *program = calloc(1, sizeof(*program) + words * sizeof(uint64_t));
    if (!program || !VECTOR_RESERVE(program->gates, shape.has_gates ? shape.cpu_count : 0)) {
        free(program);
        return -ENOMEM;
    }
    memset(program->fds, -1, sizeof(program->fds));
    program->cpu_count = shape.cpu_count;
    program->cpu_words = words;
    program->map_bytes[PROBE_COMMON] = sizeof(ProbeCommon);
    program->map_bytes[PROBE_WORDS] = shape.cpu_count * words * sizeof(uint64_t);
    program->map_bytes[PROBE_VALUES] = (shape.breakdown == BREAKDOWN_VALUES ? shape.bin_count : 1) * sizeof(ProbeValue);

    /* A tracepoint calls its users in the order in which they came, so the gates go first. */
    CPU_MASK_FOREACH(cpu, &machine->topology.online)
        if (shape.has_gates && !problem->cause)
            open_gate(program, plan, cpu, machine, problem);
    int r = problem->cause ? 0 : attach(program, &shape);
    if (r == -ENOENT)
        problem_set(problem, CAUSE_NOT_SUPPORTED, "count it in a [Group]",
                    "it is a dynamic event or the tracer's own, which BPF cannot follow without disturbing others");
    else if (r < 0)
        diagnose_bpf(problem, r);
    *ret = problem->cause ? probe_program_free(program) : program;
    return 0;
}

ProbeCommon *probe_program_common(const ProbeProgram *program) {
    return program->maps[PROBE_COMMON];
}

const ProbeValue *probe_program_value(const ProbeProgram *program, size_t bin) {
    return (const ProbeValue *)program->maps[PROBE_VALUES] + bin;
}

uint64_t probe_program_take(ProbeProgram *program, size_t word) {
    const uint64_t *words = program->maps[PROBE_WORDS];
    uint64_t sum = 0;
    for (size_t cpu = 0; cpu < program->cpu_count; cpu++)
        sum += __atomic_load_n(&words[cpu * program->cpu_words + word], __ATOMIC_ACQUIRE);
    return baseline_advance(&program->baselines[word], sum);
}

int probe_program_connect(const ProbeProgram *program, uint32_t cpu, int fd) {
    return kernel_feed_map(program->fds[PROBE_OUTPUTS], &cpu, &fd, 1);
}
