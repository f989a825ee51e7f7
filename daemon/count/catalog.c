#include "count/catalog.h"

#include "common/file.h"
#include "common/text.h"
#include "kernel/descriptor.h"
#include "kernel/kernel.h"
#include "pmu/event.h"
#include "pmu/generic.h"
#include "pmu/vendor.h"

/* sysfs does not say which generic events a PMU has, so the kernel is asked. A refusal for want of privilege comes
 * before it looks, and says nothing. */
static bool kernel_has(const Machine *machine, const GenericEvent *generic) {
    if (generic->type == PERF_TYPE_SOFTWARE && generic->config <= PERF_COUNT_SW_EMULATION_FAULTS)
        return true;
    if (generic->type != PERF_TYPE_SOFTWARE && machine->core_pmu_count == 0)
        return false;

    OpenRequest request = {.cpu = -1, .first = true};
    request.attr = (struct perf_event_attr){
        .size = sizeof(request.attr),
        .type = generic->type,
        .config = generic->config,
        .disabled = 1,
        .exclude_kernel = 1,
    };
    int fd;
    kernel_open_events(&request, 1, &fd);
    if (fd >= 0)
        descriptor_close(fd);
    return fd >= 0 || fd == -EACCES || fd == -EPERM;
}

static int walk_generic(const Machine *machine, CatalogVisitor visit, void *userdata) {
    GenericEvent generic;
    int r = 0;
    for (size_t i = 0; r == 0 && generic_event_at(i, &generic); i++) {
        CatalogEntry entry = {.name = generic.name, .kind = "cache"};
        if (generic.type != PERF_TYPE_HW_CACHE) {
            entry.kind = generic.type == PERF_TYPE_HARDWARE ? "hardware" : "software";
            entry.alias = generic.alias[0] ? generic.alias : NULL;
        }
        if (kernel_has(machine, &generic))
            r = visit(&entry, userdata);
    }
    return r;
}

static int walk_aliases(const Machine *machine, const Pmu *pmu, CatalogVisitor visit, void *userdata) {
    CLEANUP(string_list_clear) StringList aliases = {0};
    int r = machine_list_aliases(machine, pmu, &aliases);
    VECTOR_FOREACH(alias, aliases) {
        char name[EVENT_TEXT_MAX], encoding[EVENT_TEXT_MAX];
        if (r == 0 && TEXT_FORMAT(name, "%s/%s/", pmu->name, *alias) &&
            file_read_line(encoding, sizeof(encoding), machine->sysfs_fd, PMU_DIRECTORY "/%s/events/%s", pmu->name,
                           *alias) == 0)
            r = visit(&(CatalogEntry){.name = name, .kind = "pmu", .encoding = encoding}, userdata);
    }
    return r;
}

typedef struct Visit {
    CatalogVisitor visit;
    void *userdata;
} Visit;

static int visit_vendors(const char *name, const char *description, void *userdata) {
    const Visit *visit = userdata;
    return visit->visit(&(CatalogEntry){.name = name, .kind = "vendor", .description = description}, visit->userdata);
}

int catalog_walk(const Machine *machine, bool with_vendors, CatalogVisitor visit, void *userdata,
                 int *tracepoints_error) {
    int r = walk_generic(machine, visit, userdata);
    VECTOR_FOREACH(pmu, machine->pmus)
        if (r == 0)
            r = walk_aliases(machine, pmu, visit, userdata);
    if (r == 0 && with_vendors)
        r = vendor_walk(visit_vendors, &(Visit){visit, userdata});

    CLEANUP(string_list_clear) StringList names = {0};
    *tracepoints_error = machine->tracepoints.list(&names);
    VECTOR_FOREACH(name, names)
        if (r == 0)
            r = visit(&(CatalogEntry){.name = *name, .kind = "tracepoint"}, userdata);
    return r;
}
