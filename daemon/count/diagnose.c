#include "count/diagnose.h"

#include "kernel/descriptor.h"

#define REMEDY_DESCRIPTORS "raise the hard limit (LimitNOFILE= or ulimit -Hn), or count fewer events or CPUs"
#define REMEDY_UNSUPPORTED "pick an event from /v1/events, or keep the section for other machines with ConditionCPU="

static bool opens_alone(OpenRequest request) {
    int fd;
    request.first = true;
    request.attr.disabled = 1;
    kernel_open_events(&request, 1, &fd);
    if (fd >= 0)
        descriptor_close_later(fd);
    return fd >= 0;
}

static void diagnose_refusal(Problem *problem, int code, const OpenRequest *request) {
    Privileges privileges = kernel_privileges();
    bool privileged = privileges.perfmon || privileges.admin;
    int highest_allowed = request->tid < 0 ? 0 : request->attr.exclude_kernel ? 2 : 1;

    /* Debian and Ubuntu add levels above 2, which CAP_PERFMON does not lift. */
    if (privileges.paranoid > 2 && !privileges.admin)
        problem_set(problem, CAUSE_PARANOID,
                    "restart as root or with CAP_SYS_ADMIN, or set kernel.perf_event_paranoid=2 and grant CAP_PERFMON",
                    "kernel.perf_event_paranoid is %d, which allows no event without CAP_SYS_ADMIN",
                    privileges.paranoid);
    else if (!privileged && privileges.paranoid > highest_allowed)
        problem_set(problem, CAUSE_PARANOID,
                    request->tid < 0 ? "run as root or with CAP_PERFMON, or set kernel.perf_event_paranoid=0"
                                     : "count user mode alone with :u, or run as root or with CAP_PERFMON",
                    "kernel.perf_event_paranoid is %d, and counting %s without CAP_PERFMON needs %d or less",
                    privileges.paranoid, request->tid < 0 ? "whole CPUs" : "kernel mode", highest_allowed);
    else if (!privileged)
        problem_set(problem, CAUSE_CAPABILITY, "run as root, with CAP_PERFMON, or as the task's user",
                    "counting this target needs CAP_PERFMON: %s", strerror(-code));
    else
        problem_set(problem, CAUSE_CAPABILITY,
                    "allow perf_event_open in the seccomp filter or security module, and leave any user namespace",
                    "the kernel refuses although the capability is held: %s", strerror(-code));
}

static void diagnose_invalid(Problem *problem, int code, const OpenRequest *request) {
    OpenRequest without_threads = *request;
    without_threads.attr.inherit_thread = 0;

    if (opens_alone(*request))
        problem_set(problem, CAUSE_GROUP_TOO_LARGE, "move it to another [Group]; groups take turns on the counters",
                    "the group is too large: the PMU has no counter for this event beside the others");
    else if (request->attr.inherit_thread && opens_alone(without_threads))
        problem_set(problem, CAUSE_NOT_SUPPORTED, "use Thread=, or Linux 5.13 or later",
                    "this kernel cannot follow a process's new threads without its child processes");
    else if (request->attr.exclude_user || request->attr.exclude_kernel)
        problem_set(problem, CAUSE_NOT_SUPPORTED, "try it without :u or :k, which some PMUs cannot tell apart",
                    "the kernel refuses this event: %s", strerror(-code));
    else
        problem_set(problem, CAUSE_NOT_SUPPORTED, REMEDY_UNSUPPORTED, "the kernel refuses this event: %s",
                    strerror(-code));
}

void diagnose_open(Problem *problem, int code, const OpenRequest *request, const Event *event, const Machine *machine) {
    /* A permission is checked first, but granting it would not bring a PMU. */
    if (event->kind == PMU_CORE && machine->core_pmu_count == 0) {
        problem_set_no_pmu(problem);
        return;
    }
    switch (-code) {
    case EACCES:
    case EPERM:
        diagnose_refusal(problem, code, request);
        break;
    case EINVAL:
    case ENOSPC:
        diagnose_invalid(problem, code, request);
        break;
    case ENOENT:
    case ENODEV:
    case ENOSYS:
    case ENXIO:
    case EOPNOTSUPP:
        problem_set(problem, CAUSE_NOT_SUPPORTED, REMEDY_UNSUPPORTED, "this CPU or kernel does not have the event");
        break;
    case EMFILE:
    case ENFILE:
        problem_set(problem, CAUSE_DESCRIPTOR_LIMIT, REMEDY_DESCRIPTORS, "no descriptor is left: %s", strerror(-code));
        break;
    case KERNEL_REFUSED:
        problem_set(problem, CAUSE_NOT_SUPPORTED, "use a tracepoint or a counting PMU",
                    "breakpoints, probes and trace PMUs are not allowed, since they can show more than a count");
        break;
    case KERNEL_UNREACHABLE:
        problem_set(problem, CAUSE_ERROR, "see why perfstatd-opener is not running", "the opener does not answer");
        break;
    case EBUSY:
        problem_set(problem, CAUSE_BUSY, "stop the tool that holds it", "another tool holds the PMU exclusively");
        break;
    default:
        problem_set(problem, CAUSE_ERROR, "see perf_event_open(2) for this error", "opening failed: %s",
                    strerror(-code));
    }
}

void diagnose_descriptor_limit(Problem *problem, size_t needed, size_t allowed) {
    problem_set(problem, CAUSE_DESCRIPTOR_LIMIT, REMEDY_DESCRIPTORS,
                "the group needs %zu descriptors, and the limit on open files leaves it %zu", needed, allowed);
}

void diagnose_never_runs(Problem *problem) {
    problem_set(problem, CAUSE_NEVER_RUNS,
                "split the group, stop the other tool, or free a counter with kernel.nmi_watchdog=0",
                "the group opens but never runs: the NMI watchdog or pinned events hold the counters that it needs");
}

void diagnose_bpf(Problem *problem, int code) {
    if (code == -EPERM || code == -EACCES)
        problem_set(problem, CAUSE_CAPABILITY, "run as root, or with CAP_BPF and CAP_PERFMON", "BPF is not permitted");
    else if (code == -E2BIG)
        problem_set(problem, CAUSE_NOT_SUPPORTED, "lower MaxCgroups=, or count fewer events",
                    "its tables would take over 256 MiB on this many CPUs");
    else if (code == -ENOMEM || code == -EMFILE || code == -KERNEL_UNREACHABLE)
        problem_set(problem, CAUSE_ERROR, "see the daemon's log", "the BPF program cannot be loaded: %s",
                    strerror(-code));
    else
        problem_set(problem, CAUSE_NOT_SUPPORTED,
                    "use Linux 5.12 or later, on arm64 5.18, with CONFIG_BPF_EVENTS and CONFIG_DEBUG_INFO_BTF",
                    "the kernel lacks BTF, or refuses the BPF program: %s", strerror(-code));
}

void diagnose_locked_memory(Problem *problem, int code) {
    problem_set(problem, CAUSE_ERROR, "raise LimitMEMLOCK= or ulimit -l, or kernel.perf_event_mlock_kb",
                "no locked memory is left for a ring on each CPU: %s", strerror(-code));
}
