#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"
#include "kernel/privileged.h"

#define PMUS "/sys/bus/event_source/devices"

/* None of them holds a register, a physical address, or what is in a task's memory. */
#define HARMLESS_SAMPLE_FIELDS                                                                    \
    (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | \
     PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)

/* Probes patch code and take a path from the opener's memory, and a trace PMU's descriptor maps the control flow of
 * whatever runs. Only a PMU that is there under another name is let through. */
static bool dynamic_pmu_counts(uint32_t type) {
    static const char *const refused[] = {"kprobe",  "uprobe",   "intel_pt", "intel_bts", "cs_etm",
                                          "arm_spe", "hisi_ptt", "cpum_sf",  "vpa_dtl"};
    CLEANUP(string_list_clear) StringList names = {0};
    (void)file_list(&names, AT_FDCWD, PMUS);
    VECTOR_FOREACH(name, names) {
        char line[32];
        uint64_t number;
        if (file_read_line(line, sizeof(line), AT_FDCWD, PMUS "/%s/type", *name) < 0 ||
            parse_number(line, &number) < 0 || number != type)
            continue;
        for (size_t i = 0; i < ELEMENTS(refused); i++)
            if (text_after(*name, refused[i]))
                return false;
        return true;
    }
    return false;
}

/* A field that is not named here must be zero, also one that a later kernel adds. */
static bool has_only_known_fields(const struct perf_event_attr *attr) {
    struct perf_event_attr allowed;
    memset(&allowed, 0, sizeof(allowed));
    allowed.size = sizeof(allowed);
    allowed.type = attr->type;
    allowed.config = attr->config;
    allowed.config1 = attr->config1;
    allowed.config2 = attr->config2;
    allowed.read_format = attr->read_format;
    allowed.disabled = attr->disabled;
    allowed.pinned = attr->pinned;
    allowed.inherit = attr->inherit;
    allowed.inherit_thread = attr->inherit_thread;
    allowed.exclude_user = attr->exclude_user;
    allowed.exclude_kernel = attr->exclude_kernel;
    allowed.exclude_hv = attr->exclude_hv;

    allowed.sample_period = attr->sample_period;
    allowed.exclude_callchain_kernel = attr->exclude_callchain_kernel;
    allowed.freq = attr->freq;
    allowed.sample_type = attr->sample_type & HARMLESS_SAMPLE_FIELDS;
    if (attr->type == PERF_TYPE_TRACEPOINT && attr->write_backward) { /* a probe's gate */
        allowed.sample_type = PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW;
        allowed.write_backward = 1;
    }
    allowed.branch_sample_type = attr->branch_sample_type;
    allowed.precise_ip = attr->precise_ip;
    allowed.watermark = attr->watermark;
    allowed.wakeup_watermark = attr->wakeup_watermark;
    allowed.sample_id_all = attr->sample_id_all;
    allowed.mmap = attr->mmap;
    allowed.mmap_data = attr->mmap_data;
    allowed.mmap2 = attr->mmap2;
    allowed.comm = attr->comm;
    allowed.comm_exec = attr->comm_exec;
    allowed.task = attr->task;
    allowed.ksymbol = attr->ksymbol;
    return memcmp((const void *)&allowed, (const void *)attr, sizeof(allowed)) == 0;
}

/* `known_type` spares a batch the same look into sysfs for each CPU. */
static bool is_allowed(const struct perf_event_attr *attr, uint32_t *known_type) {
    if (!has_only_known_fields(attr) || attr->type == PERF_TYPE_BREAKPOINT)
        return false;
    if (attr->type >= PERF_TYPE_MAX && attr->type != *known_type) {
        if (!dynamic_pmu_counts(attr->type))
            return false;
        *known_type = attr->type;
    }
    return true;
}

void privileged_open_events(const OpenRequest *requests, size_t count, int *results) {
    uint32_t known_type = 0;
    int leader = -1;
    for (size_t i = 0; i < count; i++) {
        struct perf_event_attr attr = requests[i].attr;
        if (requests[i].first)
            leader = -1;
        if (leader >= 0)
            attr.disabled = attr.pinned = 0;
        if (!is_allowed(&attr, &known_type)) {
            results[i] = -KERNEL_REFUSED;
            continue;
        }
        long fd = syscall(SYS_perf_event_open, &attr, requests[i].tid, requests[i].cpu, leader, PERF_FLAG_FD_CLOEXEC);
        results[i] = fd < 0 ? negative_errno() : (int)fd;
        if (leader < 0 && fd >= 0)
            leader = (int)fd;
    }
}

int privileged_set_filter(int fd, const char *filter) {
    char path[32], kind[32] = "";
    TEXT_FORMAT(path, "/proc/self/fd/%d", fd);
    /* To a device, the same request might mean anything. */
    if (readlink(path, kind, sizeof(kind) - 1) < 0 || !streq(kind, "anon_inode:[perf_event]"))
        return -EBADF;
    return ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter) < 0 ? negative_errno() : 0;
}
