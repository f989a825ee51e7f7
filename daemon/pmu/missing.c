#include "pmu/missing.h"

#include <ctype.h>

#include "common/file.h"
#include "common/nearest.h"
#include "common/text.h"

#define REMEDY "pick an event from perfstatctl events, or keep the section for other machines with ConditionCPU="

/* uncore_imc_4 is no misspelling of uncore_imc_3, nor c7-residency of c6-residency. */
static bool differ_in_digits_alone(const char *a, const char *b) {
    for (;; a++, b++) {
        while (isdigit((unsigned char)*a))
            a++;
        while (isdigit((unsigned char)*b))
            b++;
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static void report(Event *event, const char *owner, const char *what, const char *name, const StringList *existing) {
    Nearest nearest = {.wanted = name};
    VECTOR_FOREACH(candidate, *existing)
        nearest_offer(&nearest, *candidate);

    event->misspelt = nearest.best[0] && nearest.distance <= (strlen(name) > 8 ? 2 : 1) &&
                      !differ_in_digits_alone(name, nearest.best);
    if (event->misspelt)
        problem_set(&event->missing, CAUSE_NOT_SUPPORTED, REMEDY, "%s has no %s \"%s\"; did you mean \"%s\"?", owner,
                    what, name, nearest.best);
    else
        problem_set(&event->missing, CAUSE_NOT_SUPPORTED, REMEDY, "%s has no %s \"%s\"", owner, what, name);
}

int missing_tracepoint(const Machine *machine, const char *name, int code, Event *event) {
    if (code == -EACCES || code == -EPERM)
        problem_set(&event->missing, CAUSE_CAPABILITY,
                    "run as root, or with CAP_DAC_READ_SEARCH, and with CAP_SYS_ADMIN where tracefs is not mounted",
                    "tracefs, which holds the tracepoint's id, cannot be read: %s", strerror(-code));
    else if (code == -ENODEV)
        problem_set(&event->missing, CAUSE_NOT_SUPPORTED, "use a kernel with CONFIG_EVENT_TRACING",
                    "no tracefs describes this machine's tracepoints");
    else if (code == -ENOENT) {
        CLEANUP(string_list_clear) StringList names = {0};
        int r = machine->tracepoints.list(&names);
        if (r < 0)
            return r;
        report(event, "this kernel", "tracepoint", name, &names);
    } else
        return code;
    return 0;
}

int missing_pmu(const Machine *machine, const char *name, Event *event) {
    if (machine->core_pmu_count == 0 && (streq(name, "cpu") || text_after(name, "cpu_") || text_after(name, "armv"))) {
        problem_set_no_pmu(&event->missing);
        return 0;
    }
    CLEANUP(string_list_clear) StringList names = {0};
    VECTOR_FOREACH(pmu, machine->pmus)
        if (string_list_add(&names, pmu->name) < 0)
            return -ENOMEM;
    report(event, "this machine", "PMU", name, &names);
    return 0;
}

int missing_term(const Machine *machine, const Pmu *pmu, const char *name, Event *event) {
    CLEANUP(string_list_clear) StringList names = {0};
    int r = machine_list_aliases(machine, pmu, &names);
    if (r == 0)
        r = file_list(&names, machine->sysfs_fd, PMU_DIRECTORY "/%s/format", pmu->name);
    if (r < 0 && r != -ENOENT)
        return r;

    char owner[PMU_NAME_MAX + 8];
    TEXT_FORMAT(owner, "PMU %s", pmu->name);
    report(event, owner, "event or term", name, &names);
    return 0;
}
