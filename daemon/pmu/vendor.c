#include "pmu/vendor.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <perfmon/pfmlib.h>

#include "common/text.h"
#include "common/thread.h"

#define LIBRARY "libpfm.so.4"
#define MODE_BITS 0x530000 /* of an x86 event code, which the kernel sets: user, kernel, interrupt, enable */

#define EACH_FUNCTION(action)                                                                             \
    action(pfm_initialize) action(pfm_get_pmu_info) action(pfm_get_event_next) action(pfm_get_event_info) \
        action(pfm_get_event_attr_info) action(pfm_get_os_event_encoding)
#define DECLARE(name) __typeof__(name) *(name);
#define LOOK_UP(name) &&(*(void **)&library.name = dlsym(handle, #name))

static struct {
    pthread_mutex_t lock;
    bool was_tried, is_ready;
    EACH_FUNCTION(DECLARE)
} library = {.lock = PTHREAD_MUTEX_INITIALIZER};

void vendor_prepare(void) {
    /* So that another CPU's event can be told from a misspelling. */
    setenv("LIBPFM_ENCODE_INACTIVE", "1", false);
}

static bool load(void) {
    void *handle = library.was_tried ? NULL : dlopen(LIBRARY, RTLD_NOW);
    library.was_tried = true;
    library.is_ready |= handle EACH_FUNCTION(LOOK_UP) && library.pfm_initialize() == PFM_SUCCESS;
    return library.is_ready;
}

static bool describe_core_table(int number, pfm_pmu_info_t *table) {
    *table = (pfm_pmu_info_t){.size = sizeof(*table)};
    return library.pfm_get_pmu_info((pfm_pmu_t)number, table) == PFM_SUCCESS && table->type == PFM_PMU_TYPE_CORE;
}

static bool is_table_of(const pfm_pmu_info_t *table, const Machine *machine) {
    static const char *const tables[][2] = {
        {"bdw_ep", "GenuineIntel-6-@(4F|56)"},
        {"skl", "GenuineIntel-6-@([4589]E|A[56])"},
        {"skx", "GenuineIntel-6-55"},
        {"icl", "GenuineIntel-6-@(7[DE]|8[CD]|A7)"},
        {"icx", "GenuineIntel-6-6[AC]"},
        {"spr", "GenuineIntel-6-[8C]F"},
        {"adl_glc", "GenuineIntel-6-@(9[7A]|B[7AF])"},
        {"amd64_fam19h_zen3", "AuthenticAMD-25-?([245])?"},
        {"amd64_fam19h_zen4", "AuthenticAMD-25-[167A]?"},
    };
    for (size_t i = 0; i < ELEMENTS(tables); i++)
        if (streq(table->name, tables[i][0]) && fnmatch(tables[i][1], machine->foreign_cpu, FNM_EXTMATCH) == 0)
            return true;
    return table->is_present && !machine->foreign_cpu[0];
}

static bool encode(const pfm_pmu_info_t *table, const char *name, uint64_t codes[static 8]) {
    char text[2 * EVENT_TEXT_MAX];
    pfm_pmu_encode_arg_t result = {.codes = memset(codes, 0, 8 * sizeof(*codes)), .size = sizeof(result), .count = 8};
    TEXT_FORMAT(text, "%s::%s", table->name, name);
    return library.pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &result) == PFM_SUCCESS;
}

static void take_codes(const Machine *machine, const pfm_pmu_info_t *table, const uint64_t *codes, Event *event) {
    const char *pmu_name = text_ends_with(table->name, "_grt") ? "cpu_atom" : "cpu_core";
    const Pmu *pmu = machine_find_pmu(machine, pmu_name);
    Encoding encoding = {pmu ? pmu->type : PERF_TYPE_RAW, codes[0], codes[1]};
    encoding.config &= text_after(table->name, "arm") ? UINT16_MAX : ~(uint64_t)MODE_BITS;
    if (pmu)
        event->by_core_type[event->by_core_type[0].type != 0] = encoding;
    event->attr.type = encoding.type;
    event->attr.config = encoding.config;
    event->attr.config1 = encoding.config1;
}

bool vendor_resolve(const Machine *machine, const char *name, Event *event) {
    const char *remedy = "search with perfstatctl events, or give its code, as in cpu/event=0xd1,umask=0x20/";
    if (!strpbrk(name, "._"))
        return false;
    LOCKED(&library.lock);
    bool is_loaded = load(), is_known = false, knows_x86 = false;
    for (int number = 0; is_loaded && number < 2 * PFM_PMU_MAX; number++) {
        pfm_pmu_info_t table;
        uint64_t codes[8];
        if (!describe_core_table(number, &table))
            continue;
        knows_x86 |= streq(table.name, "skl");
        bool is_ours = is_table_of(&table, machine) && !streq(table.name, "ix86arch");
        if ((is_ours || !is_known) && encode(&table, name, codes)) {
            is_known = true;
            if (is_ours)
                take_codes(machine, &table, codes, event);
        }
    }

    event->kind = PMU_CORE;
    TEXT_COPY(event->label.canonical, name);
    event->misspelt = knows_x86 && !is_known;
    if (!is_loaded)
        problem_set(&event->missing, CAUSE_NOT_SUPPORTED, "install libpfm4", "a vendor's name needs " LIBRARY);
    else if (!event->attr.type)
        problem_set(&event->missing, CAUSE_NOT_SUPPORTED, remedy, "the installed libpfm4 has no \"%s\" for %s", name,
                    is_known ? "this CPU" : "any CPU");
    return is_known || strchr(name, '.');
}

static int walk_event(int index, VendorVisitor *visit, void *userdata) {
    pfm_event_info_t event = {.size = sizeof(event)};
    char name[EVENT_TEXT_MAX];
    bool has_parts = false;
    int r = 0;
    if (library.pfm_get_event_info(index, PFM_OS_NONE, &event) != PFM_SUCCESS)
        return 0;
    for (int i = 0; r == 0 && i < event.nattrs; i++) {
        pfm_event_attr_info_t part = {.size = sizeof(part)};
        if (library.pfm_get_event_attr_info(index, i, PFM_OS_NONE, &part) != PFM_SUCCESS || part.type != PFM_ATTR_UMASK)
            continue;
        has_parts = true;
        TEXT_FORMAT(name, "%s.%s", event.name, part.name);
        r = visit(name, part.desc, userdata);
    }
    return has_parts ? r : visit(event.name, event.desc, userdata);
}

int vendor_walk(VendorVisitor *visit, void *userdata) {
    LOCKED(&library.lock);
    int r = 0;
    for (int number = 0; load() && number < 2 * PFM_PMU_MAX; number++) {
        pfm_pmu_info_t table;
        if (describe_core_table(number, &table) && table.is_present && !streq(table.name, "ix86arch"))
            for (int index = table.first_event; r == 0 && index >= 0; index = library.pfm_get_event_next(index))
                r = walk_event(index, visit, userdata);
    }
    return r;
}
