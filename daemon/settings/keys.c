#include "settings/keys.h"

#include <ctype.h>

#include "common/address.h"
#include "common/nearest.h"
#include "common/parse.h"
#include "common/text.h"
#include "pmu/branch_filter.h"
#include "pmu/event.h"
#include "settings/presets.h"

struct ValueType {
    size_t size;
    const char *expected;
    /* Exactly one of these three is set. */
    int (*number)(const char *text, int64_t *ret);
    int (*other)(const char *text, void *field);
    int (*list)(const char *text, StringList *items, Error *error);
    bool is_single; /* a list of one, so that the value has an origin */
};

static int parse_integer(const char *text, int64_t *ret) {
    uint64_t number = 0;
    int r = parse_number(text, &number);
    *ret = (int64_t)MIN(number, INT64_MAX);
    return r;
}

static int parse_switch(const char *text, void *field) {
    return parse_boolean(text, field);
}

static int parse_choice(const char *text, void *field) {
    bool yes = false;
    int r = parse_boolean(text, &yes);
    *(Choice *)field = yes ? CHOICE_YES : CHOICE_NO;
    return r;
}

static int parse_branches(const char *text, void *field) {
    return branch_filter_parse(text, field);
}

static int parse_memory(const char *text, void *field) {
    static const char *const names[] = {"no", "loads", "stores", "both"};
    bool on = false;
    int index = parse_boolean(text, &on) == 0 ? on * MEMORY_LOADS : text_lookup(names, ELEMENTS(names), text);
    if (index < 0)
        return -EINVAL;
    *(MemoryChoice *)field = (MemoryChoice)index;
    return 0;
}

static int parse_roll_up(const char *text, void *field) {
    return roll_up_parse(text, field);
}

static int parse_cpus(const char *text, void *field) {
    if (strcasecmp(text, "all") != 0)
        return cpu_mask_parse(field, text) < 0 || cpu_mask_count(field) == 0 ? -EINVAL : 0;
    memset(field, 0xff, sizeof(CpuMask));
    return 0;
}

static int parse_path(const char *text, void *field) {
    if (text[0] != '/')
        return -EINVAL;
    freep(field);
    return (*(char **)field = strdup(text)) ? 0 : -ENOMEM;
}

static int take_one_event(const char *text, StringList *items, Error *error) {
    int r = event_list_split(text, items, error);
    return r == 0 && items->count > 1 ? FAIL(error, -EINVAL, "Event= takes one event; give each a [Sampler] of its own")
                                      : r;
}

static int take_whole(const char *text, StringList *items, Error *error) {
    (void)error;
    return string_list_add(items, text);
}

static int split_addresses(const char *text, StringList *items, Error *error) {
    int r = event_list_split(text, items, error);
    Address address;
    VECTOR_FOREACH(item, *items)
        if (r == 0)
            r = address_parse(*item, &address, error);
    return r;
}

static int split_presets(const char *text, StringList *items, Error *error) {
    int r = event_list_split(text, items, error);
    VECTOR_FOREACH(item, *items)
        if (r == 0 && !preset_find(*item, error))
            r = -EINVAL;
    return r;
}

static int split_globs(const char *text, StringList *items, Error *error) {
    CLEANUP(freep) char *copy = strdup(text);
    int r = copy ? 0 : -ENOMEM;
    for (char *rest = copy, *glob; r == 0 && (glob = strsep(&rest, " \t"));) {
        for (size_t length = strlen(glob); length > 1 && glob[length - 1] == '/';)
            glob[--length] = '\0';
        if (glob[0] != '/' && strchr(glob, '/'))
            return FAIL(error, -EINVAL, "\"%.60s\" must begin with / to match a path, or have none to match a name",
                        glob);
        if (text_after(glob, "/sys/fs/cgroup"))
            return FAIL(error, -EINVAL, "a cgroup's path begins below /sys/fs/cgroup, as in /system.slice/*");
        r = glob[0] ? string_list_add(items, glob) : 0;
    }
    return r;
}

static int take_one_cgroup(const char *text, StringList *items, Error *error) {
    int r = text[0] == '/' ? split_globs(text, items, error) : 0;
    return r == 0 && (items->count != 1 || strpbrk(text, "*?["))
               ? FAIL(error, -EINVAL, "Cgroup= takes one path without patterns, such as /system.slice/nginx.service")
               : r;
}

static const ValueType duration = {sizeof(int64_t), "a duration such as 500ms, 10s or 5min", .number = parse_duration};
static const ValueType size = {sizeof(int64_t), "a size such as 32M", .number = parse_size};
static const ValueType integer = {sizeof(int64_t), "a whole number", .number = parse_integer};
static const ValueType boolean = {sizeof(bool), "yes or no", .other = parse_switch};
static const ValueType choice = {sizeof(Choice), "yes or no", .other = parse_choice};
static const ValueType share = {sizeof(int64_t), "a share such as 0.5%", .number = parse_percent};
static const ValueType one_event = {sizeof(ItemList), .list = take_one_event, .is_single = true};
static const ValueType one_cgroup = {sizeof(ItemList), .list = take_one_cgroup, .is_single = true};
static const ValueType phrase = {sizeof(ItemList), .list = take_whole, .is_single = true};
static const ValueType branches = {sizeof(uint64_t), BRANCH_FILTER_CHOICES "; call-stack goes with user alone",
                                   .other = parse_branches};
static const ValueType accesses = {sizeof(MemoryChoice), "loads, stores, both or no", .other = parse_memory};
static const ValueType roll_up = {sizeof(RollUp), ROLL_UP_CHOICES, .other = parse_roll_up};
static const ValueType cpus = {sizeof(CpuMask), "a CPU list such as 0-3,8, or all", .other = parse_cpus};
static const ValueType path = {sizeof(char *), "an absolute path", .other = parse_path};
static const ValueType words = {sizeof(ItemList), .list = event_list_split};
static const ValueType presets = {sizeof(ItemList), .list = split_presets};
static const ValueType globs = {sizeof(ItemList), .list = split_globs};
static const ValueType addresses = {sizeof(ItemList), .list = split_addresses};

#define ANY(type, field) ~0U, &(type), offsetof(Section, field)
#define DAEMON(type, field) 1U << SECTION_DAEMON, &(type), offsetof(Section, daemon.field)
#define GROUP(type, field) 1U << SECTION_GROUP, &(type), offsetof(Section, group.field)
#define SAMPLER(type, field) 1U << SECTION_SAMPLER, &(type), offsetof(Section, sampler.field)
#define PROBE(type, field) 1U << SECTION_PROBE, &(type), offsetof(Section, probe.field)
#define METRIC(type, field) 1U << SECTION_METRIC, &(type), offsetof(Section, metric.field)
#define NAMED(type, field) ~(1U << SECTION_DAEMON), &(type), offsetof(Section, field)
#define TARGET(type, field) ~(1U << SECTION_DAEMON | 1U << SECTION_METRIC), &(type), offsetof(Section, target.field)
#define PLACE(type, field) 1U << SECTION_GROUP | 1U << SECTION_SAMPLER, &(type), offsetof(Section, target.field)

static const Key keys[] = {
    {"Enabled", ANY(boolean, enabled), "yes", NULL, NULL, 0},
    {KEY_RESET, ANY(boolean, reset), "no", NULL, NULL, 0},
    {"ConditionCPU", ANY(words, cpu_conditions), NULL, NULL, NULL, 0},
    {"ConditionPMU", NAMED(words, pmu_conditions), NULL, NULL, NULL, 0},
    {"Presets", 1U << SECTION_DAEMON | 1U << SECTION_GROUP, &presets, offsetof(Section, presets), NULL, NULL, NULL, 0},

    {"Interval", DAEMON(duration, interval_ns), "1s", "10ms", "1h", 0},
    {"History", DAEMON(duration, history_ns), "10min", "0s", "7d", 0},
    {"HistoryMemory", DAEMON(size, history_bytes), "32M", "1M", "4G", 0},
    {"Listen", DAEMON(addresses, listen), NULL, NULL, NULL, KEY_FILES_ONLY},
    {"MetricsBy", DAEMON(roll_up, metrics_by), "socket", NULL, NULL, 0},
    {"MaxSeries", DAEMON(integer, max_series), "20000", "1", "10000000", 0},
    {"Reserve", DAEMON(integer, reserve), "1", "0", "32", 0},
    {"TokenFile", DAEMON(path, token_file), NULL, NULL, NULL, KEY_FILES_ONLY},
    {"RequireToken", DAEMON(boolean, require_token), "no", NULL, NULL, KEY_FILES_ONLY},
    {"TLSCertificate", DAEMON(path, tls_certificate), NULL, NULL, NULL, KEY_FILES_ONLY},
    {"TLSKey", DAEMON(path, tls_key), NULL, NULL, NULL, KEY_FILES_ONLY},
    {"SampleHistory", DAEMON(duration, sample_history_ns), "24h", "1s", "7d", 0},
    {"SampleMemory", DAEMON(size, sample_bytes), NULL, "1M", "400M", 0},
    {"Budget", DAEMON(share, budget_ppm), "0.5%", "0.001%", "100%", 0},

    {"CPUs", PLACE(cpus, cpus), NULL, NULL, NULL, 0},
    {"Process", TARGET(integer, process), NULL, "1", "4194304", 0},
    {"Thread", TARGET(integer, thread), NULL, "1", "4194304", 0},
    {"Publish", NAMED(boolean, target.publish), "yes", NULL, NULL, 0},

    {"Events", GROUP(words, events), NULL, NULL, NULL, 0},
    {"Pinned", GROUP(boolean, pinned), "no", NULL, NULL, 0},
    {"Cgroups", GROUP(globs, cgroups), NULL, NULL, NULL, 0},
    {"MaxCgroups", GROUP(integer, max_cgroups), "1000", "1", "50000", 0},
    {"SplitSockets", GROUP(boolean, split_sockets), "no", NULL, NULL, 0},

    {"Event", SAMPLER(one_event, event), NULL, NULL, NULL, 0},
    {"Frequency", SAMPLER(integer, frequency), NULL, "1", "1000000000", 0},
    {"Period", SAMPLER(integer, period), NULL, "1", "1000000000000", 0},
    {"Callchain", SAMPLER(choice, callchain), NULL, NULL, NULL, 0},
    {"Branches", SAMPLER(branches, branches), NULL, NULL, NULL, 0},
    {"Memory", SAMPLER(accesses, memory), NULL, NULL, NULL, 0},
    {"MinLatency", SAMPLER(integer, min_latency), "30", "3", "65535", 0},
    {"Budget", SAMPLER(share, budget_ppm), NULL, "0.001%", "100%", 0},
    {"TopFunctions", SAMPLER(integer, top_functions), "0", "0", "1000", 0},

    {"Tracepoint", PROBE(phrase, tracepoint), NULL, NULL, NULL, 0},
    {"Cgroup", PROBE(one_cgroup, cgroup), NULL, NULL, NULL, 0},
    {"Filter", PROBE(phrase, filter), NULL, NULL, NULL, 0},
    {"Every", PROBE(integer, every), "1", "1", "1000000000", 0},
    {"Histogram", PROBE(phrase, histogram), NULL, NULL, NULL, 0},
    {"CountBy", PROBE(phrase, count_by), NULL, NULL, NULL, 0},
    {"MaxValues", PROBE(integer, max_values), "64", "1", "10000", 0},
    {"Callchain", PROBE(boolean, callchain), "no", NULL, NULL, 0},

    {"Expression", METRIC(phrase, expression), NULL, NULL, NULL, 0},
    {"Check", METRIC(phrase, check), NULL, NULL, NULL, 0},
    {"Reason", METRIC(phrase, reason), NULL, NULL, NULL, 0},
    {"Group", METRIC(phrase, group), NULL, NULL, NULL, 0},
    {"WholeCores", METRIC(boolean, whole_cores), "no", NULL, NULL, 0},
};

static const char *const section_names[] = {[SECTION_DAEMON] = "Daemon",
                                            [SECTION_GROUP] = "Group",
                                            [SECTION_SAMPLER] = "Sampler",
                                            [SECTION_PROBE] = "Probe",
                                            [SECTION_METRIC] = "Metric"};

static bool key_belongs_to(const Key *key, SectionKind kind) {
    return key->sections & 1U << kind;
}

const Key *key_find(SectionKind kind, const char *name, Error *error) {
    Nearest nearest = {.wanted = name};
    const Key *elsewhere = NULL;
    for (const Key *key = keys; key < keys + ELEMENTS(keys); key++)
        if (strcasecmp(key->name, name) == 0) {
            if (key_belongs_to(key, kind))
                return key;
            elsewhere = key;
        }
    for (const Key *key = keys; key < keys + ELEMENTS(keys); key++)
        if (key_belongs_to(key, kind))
            nearest_offer(&nearest, key->name);
    if (elsewhere && nearest.distance > 1)
        return FAIL(error, NULL, "%s= belongs in a [%s] section", elsewhere->name,
                    section_names[__builtin_ctzll(elsewhere->sections)]);
    return FAIL(error, NULL, "unknown key \"%.60s\" in [%s]; did you mean \"%s\"?", name, section_names[kind],
                nearest.best);
}

bool key_is_list(const Key *key) {
    return (key->type->list && !key->type->is_single) || key->type == &cpus;
}

static void key_clear(const Key *key, Section *section) {
    void *field = (char *)section + key->offset;
    if (key->type->list) {
        ItemList *list = field;
        VECTOR_FOREACH(item, *list)
            free(item->text);
        free(list->items);
    }
    if (key->type == &path)
        freep(field);
    memset(field, 0, key->type->size);
}

static int assign_list(const Key *key, ItemList *list, const char *value, Origin origin, Error *error) {
    CLEANUP(string_list_clear) StringList texts = {0};
    int r = key->type->list(value, &texts, error);
    if (r < 0)
        return r;
    if (!VECTOR_RESERVE(*list, list->count + texts.count))
        return -ENOMEM;
    VECTOR_FOREACH(text, texts)
        list->items[list->count++] = (Item){TAKE(*text), origin};
    return 0;
}

static int assign_number(const Key *key, int64_t *field, const char *value) {
    int64_t number, minimum = 0, maximum = 0;
    int r = key->type->number(value, &number);
    if (r < 0)
        return r;
    key->type->number(key->minimum, &minimum);
    key->type->number(key->maximum, &maximum);
    if (number < minimum || number > maximum)
        return -ERANGE;
    *field = number;
    return 0;
}

int key_assign(const Key *key, Section *section, const char *value, Origin origin, Error *error) {
    void *field = (char *)section + key->offset;
    if (key->type->is_single)
        key_clear(key, section);
    if (!value[0]) {
        key_clear(key, section);
        value = key->fallback;
        if (!value)
            return 0;
    }
    if (key->type->list)
        return assign_list(key, field, value, origin, error);

    int r = key->type->number ? assign_number(key, field, value) : key->type->other(value, field);
    if (r == -ERANGE)
        return FAIL(error, r, "%s=%.60s is out of range; it takes %s to %s", key->name, value, key->minimum,
                    key->maximum);
    return r < 0 ? FAIL(error, r, "%s=%.60s is not %s", key->name, value, key->type->expected) : 0;
}

static int parse_heading(Section *section, char *heading, Error *error) {
    char *rest = heading;
    const char *type = strsep(&rest, " \t");
    char *name = text_trim(rest ? rest : heading + strlen(heading));
    size_t length = strlen(name);
    if (length >= 2 && name[0] == '"' && name[length - 1] == '"') {
        name[length - 1] = '\0';
        name++;
    }

    int kind = text_lookup(section_names, ELEMENTS(section_names), type);
    if (kind < 0) {
        Nearest nearest = {.wanted = type};
        for (size_t i = 0; i < ELEMENTS(section_names); i++)
            nearest_offer(&nearest, section_names[i]);
        return FAIL(error, -EINVAL, "unknown section \"%.60s\"; did you mean \"%s\"?", type, nearest.best);
    }
    section->kind = (SectionKind)kind;
    if ((kind == SECTION_DAEMON) != !name[0])
        return FAIL(error, -EINVAL, name[0] ? "[%s] takes no name" : "[%s NAME] needs a name", section_names[kind]);

    bool valid = TEXT_COPY(section->name, name);
    for (const char *letter = name; *letter; letter++)
        valid = valid && (isalnum((unsigned char)*letter) || strchr("-_.", *letter));
    if (!valid)
        return FAIL(error, -EINVAL, "the name \"%.60s\" must be up to %d letters, digits, -, _ or .", name,
                    SECTION_NAME_MAX - 1);
    TEXT_FORMAT(section->title, "%s%s%s", section_names[kind], name[0] ? " " : "", name);
    return 0;
}

int section_init(Section *section, const char *heading, Error *error) {
    memset(section, 0, sizeof(*section));
    CLEANUP(freep) char *copy = strdup(heading);
    int r = copy ? parse_heading(section, copy, error) : -ENOMEM;
    for (const Key *key = keys; r == 0 && key < keys + ELEMENTS(keys); key++)
        if (key_belongs_to(key, section->kind))
            r = key_assign(key, section, "", (Origin){0}, error);
    return r;
}

void section_clear(Section *section) {
    for (const Key *key = keys; key < keys + ELEMENTS(keys); key++)
        if (key_belongs_to(key, section->kind))
            key_clear(key, section);
}
