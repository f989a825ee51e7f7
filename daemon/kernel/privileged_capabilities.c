#include <fcntl.h>
#include <sched.h>
#include <sys/capability.h>
#include <sys/prctl.h>

#include "common/file.h"
#include "kernel/privileged.h"

DEFINE_CLEANUP(cap_t, cap_free)

static bool has(cap_t capabilities, cap_value_t wanted) {
    cap_flag_value_t value;
    return cap_get_flag(capabilities, wanted, CAP_EFFECTIVE, &value) == 0 && value == CAP_SET;
}

static int64_t read_sysctl(const char *name, int64_t fallback) {
    char line[24];
    return file_read_line(line, sizeof(line), AT_FDCWD, "/proc/sys/kernel/%s", name) < 0 ? fallback
                                                                                         : strtoll(line, NULL, 10);
}

Privileges privileged_privileges(void) {
    CLEANUP(cap_freep) cap_t capabilities = cap_get_proc();
    return (Privileges){
        .paranoid = (int)read_sysctl("perf_event_paranoid", 2),
        .perfmon = has(capabilities, CAP_PERFMON),
        .admin = has(capabilities, CAP_SYS_ADMIN),
        .max_sample_rate = read_sysctl("perf_event_max_sample_rate", 1000),
        .lockable_bytes = read_sysctl("perf_event_mlock_kb", 516) * 1024,
    };
}

static bool can_count_a_cpu(void) {
    OpenRequest request = {.tid = -1, .cpu = sched_getcpu(), .first = true};
    request.attr = (struct perf_event_attr){
        .size = sizeof(request.attr), .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .disabled = 1};
    CLEANUP(closep) int fd = -1;
    privileged_open_events(&request, 1, &fd);
    return fd >= 0;
}

static void keep(cap_t kept, cap_t held, cap_value_t value) {
    if (has(held, value)) {
        cap_set_flag(kept, CAP_PERMITTED, 1, &value, CAP_SET);
        cap_set_flag(kept, CAP_EFFECTIVE, 1, &value, CAP_SET);
    }
}

int privileged_shed_capabilities(void) {
    const cap_value_t admin = CAP_SYS_ADMIN;
    CLEANUP(cap_freep) cap_t held = cap_get_proc(), kept = cap_init();
    if (!held || !kept)
        return -ENOMEM;

    /* Where tracefs is not mounted, now is the last chance to mount it. */
    uint64_t id;
    (void)privileged_find_tracepoint("sched:sched_switch", &id);

    keep(kept, held, CAP_PERFMON);
    keep(kept, held, CAP_BPF);
    keep(kept, held, CAP_DAC_READ_SEARCH);
    keep(kept, held, CAP_SYS_ADMIN);
    /* Root, started by hand, writes drop-ins beside a user's --config and gives the token its group. */
    if (geteuid() == 0) {
        keep(kept, held, CAP_DAC_OVERRIDE);
        keep(kept, held, CAP_CHOWN);
    }
    /* For symbols: other users' mappings, the files behind them, and the kernel's addresses. */
    keep(kept, held, CAP_SYS_PTRACE);
    keep(kept, held, CAP_CHECKPOINT_RESTORE);
    keep(kept, held, CAP_SYSLOG);

    cap_set_flag(kept, CAP_EFFECTIVE, 1, &admin, CAP_CLEAR);
    if (cap_set_proc(kept) < 0)
        return negative_errno();
    if (has(held, CAP_PERFMON) && can_count_a_cpu())
        cap_set_flag(kept, CAP_PERMITTED, 1, &admin, CAP_CLEAR);
    else
        keep(kept, held, CAP_SYS_ADMIN);
    return cap_set_proc(kept) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ? negative_errno() : 0;
}
