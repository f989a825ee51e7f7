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
    FIELD_COUNT
};

typedef char Fields[FIELD_COUNT][128];

/* Stops after the first CPU: on x86 the kernel may interrupt each CPU that it describes. */
static int read_first_cpu(Fields fields) {
    static const char *const keys[FIELD_COUNT] = {"vendor_id",  "cpu family",      "model",
                                                  "model name", "CPU implementer", "CPU part"};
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

    const char *vendor = system.machine;
    if (fields[VENDOR][0]) {
        TEXT_FORMAT(host->cpu_id, "%s-%s-%lX", fields[VENDOR], fields[FAMILY], strtoul(fields[MODEL], NULL, 10));
        if (streq(fields[VENDOR], "GenuineIntel"))
            vendor = "intel";
        if (streq(fields[VENDOR], "AuthenticAMD"))
            vendor = "amd";
    } else if (fields[ARM_PART][0]) {
        TEXT_FORMAT(host->cpu_id, "arm-%s-%s", fields[ARM_IMPLEMENTER], fields[ARM_PART]);
        vendor = "arm";
    } else
        TEXT_COPY(host->cpu_id, system.machine);
    TEXT_COPY(host->cpu_vendor, vendor);
    TEXT_COPY(host->cpu_model, fields[MODEL_NAME][0] ? fields[MODEL_NAME] : host->cpu_id);
    text_make_utf8(host->cpu_model);
    return 0;
}

bool host_cpu_matches(const Host *host, const char *glob) {
    return fnmatch(glob, host->cpu_vendor, FNM_CASEFOLD) == 0 || fnmatch(glob, host->cpu_model, FNM_CASEFOLD) == 0 ||
           fnmatch(glob, host->cpu_id, FNM_CASEFOLD) == 0;
}
