#include "pmu/host.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <systemd/sd-id128.h>

#include "common/text.h"

DEFINE_CLEANUP(FILE *, fclose)

enum {
    VENDOR,
    FAMILY,
    MODEL,
    MODEL_NAME,
    ARM_IMPLEMENTER,
    ARM_PART,
    ARM_VARIANT,
    ARM_REVISION,
    FIELD_COUNT
};

typedef char Fields[FIELD_COUNT][128];

/* Stops after the first CPU: on x86 the kernel may interrupt each CPU that it describes. */
static int read_first_cpu(Fields fields) {
    static const char *const keys[FIELD_COUNT] = {"vendor_id",       "cpu family", "model",       "model name",
                                                  "CPU implementer", "CPU part",   "CPU variant", "CPU revision"};
    CLEANUP(fclosep) FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return errno == ENOENT ? 0 : negative_errno();

    CLEANUP(freep) char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, file) > 1) {
        char *value = line;
        int field = text_lookup(keys, FIELD_COUNT, text_trim(strsep(&value, ":")));
        if (value && field >= 0)
            TEXT_COPY(fields[field], text_trim(value));
    }
    return 0;
}

bool host_set_cpu(Host *host, const char *id) {
    static const char *const vendors[][2] = {{"GenuineIntel-", "intel"}, {"AuthenticAMD-", "amd"}, {"arm-", "arm"}};
    const char *stepping = text_after(id, "arm-") ? NULL : id;
    for (int dashes = 0; stepping && dashes < 3; dashes++) /* which perf's ids have */
        stepping = *stepping ? strchr(stepping + 1, '-') : NULL;
    TEXT_FORMAT(host->cpu_id, "%.*s", (int)(stepping ? (size_t)(stepping - id) : strlen(id)), id);
    TEXT_COPY(host->cpu_model, id);
    for (size_t i = 0; i < ELEMENTS(vendors); i++)
        if (text_after(id, vendors[i][0]))
            return TEXT_COPY(host->cpu_vendor, vendors[i][1]);
    return false;
}

int host_read(Host *host) {
    struct utsname system;
    Fields fields = {0};
    sd_id128_t boot_id = SD_ID128_NULL;

    int r = uname(&system) < 0 ? negative_errno() : read_first_cpu(fields);
    if (r < 0)
        return r;
    (void)sd_id128_get_boot(&boot_id);
    sd_id128_to_string(boot_id, host->boot_id);
    TEXT_COPY(host->name, system.nodename);

    char id[sizeof(host->cpu_id)];
    if (fields[VENDOR][0])
        TEXT_FORMAT(id, "%s-%s-%lX", fields[VENDOR], fields[FAMILY], strtoul(fields[MODEL], NULL, 10));
    else if (fields[ARM_PART][0])
        TEXT_FORMAT(id, "arm-%s-%s-r%lup%s", fields[ARM_IMPLEMENTER], fields[ARM_PART],
                    strtoul(fields[ARM_VARIANT], NULL, 0), fields[ARM_REVISION]);
    else
        TEXT_COPY(id, system.machine);
    if (!host_set_cpu(host, id))
        TEXT_COPY(host->cpu_vendor, system.machine);
    if (fields[MODEL_NAME][0])
        TEXT_COPY(host->cpu_model, fields[MODEL_NAME]);
    text_make_utf8(host->cpu_model);
    return 0;
}

bool host_cpu_matches(const Host *host, const char *glob) {
    return fnmatch(glob, host->cpu_vendor, FNM_CASEFOLD) == 0 || fnmatch(glob, host->cpu_model, FNM_CASEFOLD) == 0 ||
           fnmatch(glob, host->cpu_id, FNM_CASEFOLD) == 0;
}
