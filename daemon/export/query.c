#include "export/query.h"

#include "common/clock.h"
#include "common/parse.h"
#include "common/text.h"

typedef struct Parameter {
    const char *name;
    unsigned bit;
    const char *expected;
    int (*set)(Query *query, const char *value);
} Parameter;

static int set_by(Query *query, const char *value) {
    /* The rows of cgroups are there in any case. */
    return roll_up_parse(streq(value, "unit") ? "global" : value, &query->by);
}

static int set_groups(Query *query, const char *value) {
    CLEANUP(freep) char *copy = strdup(value);
    if (!copy)
        return -ENOMEM;
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        int r = name[0] && query->groups.count < SECTION_LIMIT ? string_list_add(&query->groups, name) : -EINVAL;
        if (r < 0)
            return r;
    }
    return 0;
}

static int parse_time(const Query *query, const char *text, int64_t *ret) {
    int64_t ns;
    bool ago = text[0] == '-';
    if ((!ago && text[strspn(text, "0123456789.")]) || parse_duration(text + ago, &ns) < 0)
        return -EINVAL;
    /* To the microsecond, since a client's double may print a time of ours with noise after that. */
    *ret = ago ? (query->now_ns ? query->now_ns : clock_ns(CLOCK_REALTIME)) - ns
               : (ns / NS_PER_US + (ns % NS_PER_US >= NS_PER_US / 2 && ns < INT64_MAX - NS_PER_US)) * NS_PER_US;
    return 0;
}

static int set_from(Query *query, const char *value) {
    return parse_time(query, value, &query->range.from_ns);
}

static int set_to(Query *query, const char *value) {
    return parse_time(query, value, &query->range.to_ns);
}

static int set_fresh(Query *query, const char *value) {
    return parse_boolean(value[0] ? value : "yes", &query->fresh);
}

static int set_match(Query *query, const char *value) {
    return TEXT_COPY(query->match, value) ? 0 : -EINVAL;
}

static int set_pretty(Query *query, const char *value) {
    return parse_boolean(value[0] ? value : "yes", &query->pretty);
}

static int set_since(Query *query, const char *value) {
    char ago[64];
    return TEXT_FORMAT(ago, "-%s", value) ? set_from(query, ago) : -EINVAL;
}

static int set_base_from(Query *query, const char *value) {
    query->diff = true;
    return parse_time(query, value, &query->base.from_ns);
}

static int set_base_to(Query *query, const char *value) {
    query->diff = true;
    return parse_time(query, value, &query->base.to_ns);
}

static int set_diff(Query *query, const char *value) {
    return parse_boolean(value[0] ? value : "yes", &query->diff);
}

#define DEFINE_SELECTOR(field)                                                     \
    static int select_##field(Query *query, const char *value) {                   \
        return value[0] && TEXT_COPY(query->selection.field, value) ? 0 : -EINVAL; \
    }
DEFINE_SELECTOR(sampler)
DEFINE_SELECTOR(event)
DEFINE_SELECTOR(process)
DEFINE_SELECTOR(thread)
DEFINE_SELECTOR(unit)
DEFINE_SELECTOR(pod)
DEFINE_SELECTOR(cgroup)

static int select_cgroup_path(Query *query, const char *value) {
    return value[0] == '/' ? select_cgroup(query, value) : -EINVAL;
}

static int select_cpus(Query *query, const char *value) {
    return value[0] && cpu_mask_parse(&query->selection.cpus, value) == 0 ? 0 : -EINVAL;
}

static int select_idle(Query *query, const char *value) {
    bool idle = true;
    int r = parse_boolean(value, &idle);
    query->selection.without_idle = !idle;
    return r;
}

const char *const subject_names[] = {"function", "file",   "process", "thread", "unit",
                                     "pod",      "cgroup", "line",    "object"};

static int set_waiter(Query *query, const char *value) {
    int index = text_lookup(subject_names, ELEMENTS(subject_names), value);
    query->subject = (Subject)MAX(index, 0);
    return index < 0 ? -EINVAL : 0;
}

static int set_subject(Query *query, const char *value) {
    return set_waiter(query, value) < 0 || query->subject > SUBJECT_CGROUP ? -EINVAL : 0;
}

static int choose(const char *value, const char *first, const char *second, bool *is_second) {
    *is_second = streq(value, second);
    return *is_second || streq(value, first) ? 0 : -EINVAL;
}

static int set_sort(Query *query, const char *value) {
    return choose(value, "self", "total", &query->by_total);
}

static int set_format(Query *query, const char *value) {
    return choose(value, "folded", "pprof", &query->as_pprof);
}

static int set_weight(Query *query, const char *value) {
    return choose(value, "period", "samples", &query->by_samples);
}

const char *const block_column_names[] = {"total_cycles_pct", "lbr_cycles", "cycles_pct", "avg_cycles", "range", "dso",
                                          "executions"};

static int set_columns(Query *query, const char *value) {
    char copy[256];
    uint64_t taken = 0;
    query->columns.count = 0;
    if (!TEXT_COPY(copy, value))
        return -EINVAL;
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        int index = text_lookup(block_column_names, COLUMN_COUNT, text_trim(name));
        if (index < 0 || taken & BIT(index))
            return -EINVAL;
        taken |= BIT(index);
        query->columns.list[query->columns.count++] = (BlockColumn)index;
    }
    return 0;
}

static int set_pgo_format(Query *query, const char *value) {
    static const char *const names[] = {"autofdo", "llvm-profgen", "bolt"};
    int index = text_lookup(names, ELEMENTS(names), value);
    query->pgo_format = (PgoFormat)MAX(index, 0);
    return index < 0 ? -EINVAL : 0;
}

static int set_path(Query *query, const char *value) {
    return value[0] && TEXT_COPY(query->path, value) ? 0 : -EINVAL;
}

static int set_build_id(Query *query, const char *value) {
    TEXT_COPY(query->build_id, value);
    return value[0] && !value[strspn(value, "0123456789abcdefABCDEF")] ? 0 : -EINVAL;
}

static int set_limit(Query *query, const char *value) {
    uint64_t limit = 0;
    int r = parse_number(value, &limit);
    query->limit = limit ? limit : SIZE_MAX;
    return r < 0 ? -EINVAL : 0;
}

static int set_seconds(Query *query, const char *value) {
    return parse_duration(value, &query->duration_ns) == 0 && query->duration_ns > 0 &&
                   query->duration_ns <= NS_PER_HOUR
               ? 0
               : -EINVAL;
}

static int set_step(Query *query, const char *value) {
    return parse_duration(value, &query->step_ns) < 0 ? -EINVAL : 0;
}

#define EXPECTED_TIME "Unix seconds, or a time ago such as -5min"

static const Parameter parameters[] = {
    {"by", PARAMETER_BY, ROLL_UP_CHOICES, set_by},
    {"group", PARAMETER_GROUP, "a list of group names", set_groups},
    {"from", PARAMETER_RANGE, EXPECTED_TIME, set_from},
    {"to", PARAMETER_RANGE, EXPECTED_TIME, set_to},
    {"since", PARAMETER_RANGE, "a duration such as 9h", set_since},
    {"step", PARAMETER_STEP, "a duration such as 10s", set_step},
    {"diff", PARAMETER_BASE, "yes or no", set_diff},
    {"base_from", PARAMETER_BASE, EXPECTED_TIME, set_base_from},
    {"base_to", PARAMETER_BASE, EXPECTED_TIME, set_base_to},
    {"seconds", PARAMETER_SECONDS, "a number of seconds, above 0 and up to 3600", set_seconds},
    {"sampler", PARAMETER_SELECTION, "a sampler's name", select_sampler},
    {"event", PARAMETER_SELECTION, "an event's name", select_event},
    {"process", PARAMETER_SELECTION, "a process's id or name", select_process},
    {"thread", PARAMETER_SELECTION, "a thread's id or name", select_thread},
    {"unit", PARAMETER_SELECTION, "a unit's name", select_unit},
    {"pod", PARAMETER_SELECTION, "a pod's UID", select_pod},
    {"cgroup", PARAMETER_SELECTION, "a cgroup's path, such as /system.slice", select_cgroup_path},
    {"cpu", PARAMETER_SELECTION, "a CPU list such as 0-3,8", select_cpus},
    {"idle", PARAMETER_SELECTION, "yes or no", select_idle},
    {"by", PARAMETER_RANKING, "function, file, process, thread, unit, pod or cgroup", set_subject},
    {"by", PARAMETER_WAITERS, "function, line, file, object, process, thread, unit, pod or cgroup", set_waiter},
    {"sort", PARAMETER_RANKING, "self or total", set_sort},
    {"limit", PARAMETER_LIMIT, "a number of rows, or 0 for all", set_limit},
    {"format", PARAMETER_PROFILE, "folded or pprof", set_format},
    {"weight", PARAMETER_PROFILE, "period or samples", set_weight},
    {"columns", PARAMETER_COLUMNS,
     "a list of these, each once at most: total_cycles_pct, lbr_cycles, cycles_pct, avg_cycles, range, dso, executions",
     set_columns},
    {"format", PARAMETER_PGO, "autofdo, llvm-profgen or bolt", set_pgo_format},
    {"path", PARAMETER_PGO, "a binary's path or name", set_path},
    {"build_id", PARAMETER_PGO, "a build id in hexadecimal", set_build_id},
    {"fresh", PARAMETER_FRESH, "yes or no", set_fresh},
    {"match", PARAMETER_MATCH, "a pattern of up to 255 characters", set_match},
    {"pretty", PARAMETER_PRETTY, "yes or no", set_pretty},
};

int query_set(Query *query, unsigned allowed, const char *key, const char *value, Error *error) {
    value = value ? value : "";
    for (const Parameter *parameter = parameters; parameter < parameters + ELEMENTS(parameters); parameter++)
        if (allowed & parameter->bit && streq(parameter->name, key)) {
            query->given |= parameter->bit;
            int r = parameter->set(query, value);
            return r == -EINVAL ? FAIL(error, r, "%s=%.60s is not %s", key, value, parameter->expected) : r;
        }

    error_format(error, "unknown parameter \"%.60s\"; this takes%s", key, allowed ? ":" : " none");
    for (const Parameter *parameter = parameters; parameter < parameters + ELEMENTS(parameters); parameter++)
        if (allowed & parameter->bit)
            error_format(error, "%s %s", error->text, parameter->name);
    return -EINVAL;
}

int query_set_pair(Query *query, unsigned allowed, const char *pair, Error *error) {
    CLEANUP(freep) char *copy = strdup(pair);
    char *value = copy;
    const char *key = strsep(&value, "=");
    return key ? query_set(query, allowed, key, value, error) : -ENOMEM;
}

int query_check(const Query *query, Error *error) {
    if (query->fresh && query->given & PARAMETER_RANGE)
        return FAIL(error, -EINVAL, "fresh cannot go with from or to");
    if (query->given & PARAMETER_SECONDS && query->given & PARAMETER_RANGE)
        return FAIL(error, -EINVAL, "seconds cannot go with from or to");
    if (query->range.from_ns > query->range.to_ns)
        return FAIL(error, -EINVAL, "from is later than to");
    if (query->base.from_ns > query->base.to_ns)
        return FAIL(error, -EINVAL, "base_from is later than base_to");
    if (query->diff && query->range.from_ns == INT64_MIN)
        return FAIL(error, -EINVAL, "a difference needs since or from, so that there is a time before the window");
    return 0;
}

void query_clear(Query *query) {
    string_list_clear(&query->groups);
}

bool query_may_see(const Query *query, const Totals *group) {
    return group->published || query->sees_all;
}

bool query_wants_group(const Query *query, const Totals *group) {
    return query_may_see(query, group) &&
           (query->groups.count == 0 || string_list_contains(&query->groups, group->name));
}
