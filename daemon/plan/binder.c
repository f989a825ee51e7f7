#include "plan/binder.h"

#include <ctype.h>
#include <libdeflate.h>

#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"
#include "pmu/generic.h"

#define SLOTS_CONSTANT "slots_per_cycle"

/* A name may stand for several sections, so trying them all could take very long. */
#define LOOK_UP_LIMIT 5000

typedef enum Progress {
    PROGRESS_NONE,
    PROGRESS_CHECKING,
    PROGRESS_SOUND,
    PROGRESS_UNUSABLE,
} Progress;

typedef struct Definition {
    const Section *section;
    char family[SECTION_NAME_MAX];
    Progress progress;
} Definition;

struct Binder {
    const Planner *planner;
    VECTOR(Definition) definitions;
    double slots_per_cycle;
};

/* One try to compile a metric, which fails with -ENOENT where the group lacks an event. */
typedef struct Attempt {
    Binder *binder;
    GroupPlan *group; /* NULL to check the text alone */
    bool collects;    /* adds what the group lacks */
    bool trusts;      /* the names, since a preset may use those of a group that has been removed */
    Formula formula;
    bool whole_cores, hidden;
    size_t look_ups, nesting;
    Error error;
    Origin origin;
} Attempt;

static void attempt_clear(Attempt *attempt) {
    formula_clear(&attempt->formula);
}

static void family_of_metric(const char *name, size_t length, char family[static SECTION_NAME_MAX]) {
    text_format(family, SECTION_NAME_MAX, "%.*s", (int)length, name);
    for (char *letter = family; *letter; letter++)
        *letter = (char)(*letter == '-' ? '_' : tolower((unsigned char)*letter));
}

static bool item_has_name(const char *item, const char *name) {
    const char *term = strstr(item, "name="), *rest = term ? text_after(term + strlen("name="), name) : NULL;
    return term ? rest && (*rest == ',' || *rest == '/') : streq(item, name);
}

/* Also by a group that is for other machines. */
static bool is_listed(const Settings *settings, const char *name) {
    VECTOR_FOREACH(section, settings->sections)
        if (section->kind == SECTION_GROUP)
            VECTOR_FOREACH(item, section->group.events)
                if (item_has_name(item->text, name))
                    return true;
    return false;
}

static bool is_metric(const Binder *binder, const char *name, char family[static SECTION_NAME_MAX]) {
    family_of_metric(name, strlen(name), family);
    VECTOR_FOREACH(definition, binder->definitions)
        if (streq(definition->family, family))
            return strlen(name) < SECTION_NAME_MAX && !is_listed(binder->planner->settings, name);
    return false;
}

static const Event *find_in_group(const GroupPlan *group, const char *name) {
    VECTOR_FOREACH(event, group->events)
        if (streq(event->label.name, name) || streq(event->label.canonical, name))
            return event;
    return NULL;
}

static int find_anywhere(const Planner *planner, const char *name, Event *event, Error *error) {
    VECTOR_FOREACH(group, planner->plan->groups)
        if (find_in_group(group, name)) {
            *event = *find_in_group(group, name);
            return 0;
        }
    int r = event_parse(planner->machine, name, event, error);
    return r == 0 && event->misspelt ? FAIL(error, -EINVAL, "%s", event->missing.reason) : r;
}

static bool is_of_preset(const Section *section) {
    const Item *text = section->metric.expression.items;
    return section->preset && text && streq(text->origin.file, section->origin.file);
}

static int compile(Attempt *attempt, const Section *section, unsigned depth);

static int add_fault(const Attempt *attempt, Definition *definition) {
    definition->progress = PROGRESS_UNUSABLE;
    return faults_add(&attempt->binder->planner->plan->faults, attempt->origin, definition->section->title,
                      attempt->error.text);
}

static int check(Binder *binder, Definition *definition, unsigned depth) {
    CLEANUP(attempt_clear) Attempt attempt = {.binder = binder};
    if (definition->progress != PROGRESS_NONE)
        return 0;
    attempt.trusts = is_of_preset(definition->section);
    definition->progress = PROGRESS_CHECKING;
    int r = compile(&attempt, definition->section, depth);
    definition->progress = PROGRESS_SOUND;
    return r == -EINVAL ? add_fault(&attempt, definition) : MIN(r, 0);
}

static int check_name(Attempt *attempt, const char *name, Scanner *scanner) {
    char family[SECTION_NAME_MAX];
    Binder *binder = attempt->binder;
    Event event;
    Error unknown;
    if (is_metric(binder, name, family)) {
        VECTOR_FOREACH(definition, binder->definitions) {
            if (!streq(definition->family, family))
                continue;
            if (definition->progress == PROGRESS_CHECKING)
                return scanner_fail(scanner, "\"%s\" is defined by itself, in a cycle", name);
            if (check(binder, definition, scanner->depth) < 0)
                return -ENOMEM;
        }
    } else if (!is_listed(binder->planner->settings, name) && !attempt->trusts) {
        int r = find_anywhere(binder->planner, name, &event, &unknown);
        if (r == -EINVAL || r == -ERANGE)
            return scanner_fail(scanner, "%s%s", unknown.text,
                                strchr(name, '-') ? " A minus needs spaces around it." : "");
        if (r < 0)
            return r;
    }
    return formula_add_event(&attempt->formula, name);
}

/* The last section of that name whose events the group has. */
static int bind_metric(Attempt *attempt, const char *family, unsigned depth) {
    const Binder *binder = attempt->binder;
    Formula *formula = &attempt->formula;
    for (size_t i = binder->definitions.count; i-- > 0;) {
        const Definition *definition = &binder->definitions.items[i];
        const Item *only = definition->section->metric.group.items;
        if (definition->progress != PROGRESS_SOUND || !streq(definition->family, family) ||
            (only && !streq(only->text, attempt->group->name) && !streq(only->text, attempt->group->owner)))
            continue;
        size_t nodes = formula->nodes.count, events = formula->events.count, own = attempt->group->events.count;
        bool whole_cores = attempt->whole_cores;
        attempt->nesting++;
        int node = compile(attempt, definition->section, depth);
        attempt->nesting--;
        attempt->hidden |= node >= 0 && !definition->section->target.publish;
        if (node != -ENOENT)
            return node;
        formula->nodes.count = nodes;
        while (formula->events.count > events)
            free(formula->events.items[--formula->events.count]);
        attempt->group->events.count = own;
        attempt->whole_cores = whole_cores;
    }
    return -ENOENT;
}

static int bind_event(Attempt *attempt, const char *name) {
    const Event *found = find_in_group(attempt->group, name);
    Event event;
    Error unknown;
    if (found)
        return formula_add_event(&attempt->formula, found->label.name);
    /* Only a generic event has a second name, and any other may be slow to look up. */
    GenericEvent generic;
    char stem[EVENT_TEXT_MAX];
    TEXT_FORMAT(stem, "%.*s", (int)strcspn(name, ":"), name);
    if (!attempt->collects && !generic_event_find(stem, &generic))
        return -ENOENT;
    int r = find_anywhere(attempt->binder->planner, name, &event, &unknown);
    if (r < 0)
        return r == -ENOMEM ? r : -ENOENT;
    found = find_in_group(attempt->group, event.label.canonical);
    if (!found &&
        (!attempt->collects ||
         (event.missing.cause && (attempt->nesting > 1 || is_listed(attempt->binder->planner->settings, name))) ||
         attempt->group->events.count == GROUP_EVENT_LIMIT))
        return -ENOENT;
    if (!found && !VECTOR_PUSH(attempt->group->events, event))
        return -ENOMEM;
    return formula_add_event(&attempt->formula, (found ? found : &event)->label.name);
}

static int resolve(void *userdata, const char *name, Scanner *scanner) {
    Attempt *attempt = userdata;
    char family[SECTION_NAME_MAX];
    if (streq(name, SLOTS_CONSTANT))
        return formula_add_number(&attempt->formula, attempt->binder->slots_per_cycle);
    if (++attempt->look_ups > LOOK_UP_LIMIT)
        return scanner_fail(scanner, "a metric may have %d names, with those that it uses", LOOK_UP_LIMIT);
    if (!attempt->group)
        return check_name(attempt, name, scanner);
    return is_metric(attempt->binder, name, family) ? bind_metric(attempt, family, scanner->depth)
                                                    : bind_event(attempt, name);
}

static int compile_text(Attempt *attempt, const Item *text, unsigned depth) {
    Scanner scanner = {text->text, text->text, depth, &attempt->error};
    int node = formula_parse(&attempt->formula, &scanner, resolve, attempt);
    attempt->origin = node == -EINVAL && !attempt->origin.file ? text->origin : attempt->origin;
    return node;
}

static int compile(Attempt *attempt, const Section *section, unsigned depth) {
    const MetricValues *values = &section->metric;
    attempt->whole_cores |= values->whole_cores;
    int node = compile_text(attempt, values->expression.items, depth);
    if (node < 0 || values->check.count == 0)
        return node;
    Error reason;
    error_format(&reason, "%s does not hold", values->check.items->text);
    node = formula_add_check(&attempt->formula, node, compile_text(attempt, values->check.items, depth),
                             values->reason.count > 0 ? values->reason.items->text : reason.text);
    attempt->origin = node == -E2BIG ? values->check.items->origin : attempt->origin;
    return node == -E2BIG ? FAIL(&attempt->error, -EINVAL, "a metric may have %d parts", FORMULA_NODE_LIMIT) : node;
}

static double read_slots_per_cycle(const Machine *machine) {
    char line[32];
    uint64_t slots = 0;
    if (file_read_line(line, sizeof(line), machine->sysfs_fd, PMU_DIRECTORY "/%s/caps/slots",
                       machine_core_pmu_name(machine)) == 0)
        (void)parse_number(line, &slots);
    return (double)slots;
}

static int check_group_key(const Planner *planner, Definition *definition) {
    const Item *name = definition->section->metric.group.items;
    char title[sizeof(definition->section->title)];
    Error error;
    if (!name || !TEXT_FORMAT(title, "Group %s", name->text) || settings_find(planner->settings, title))
        return 0;
    definition->progress = PROGRESS_UNUSABLE;
    error_format(&error, "there is no [%s]", title);
    return faults_add(&planner->plan->faults, name->origin, definition->section->title, error.text);
}

int binder_new(const Planner *planner, Binder **ret) {
    Binder *binder = *ret = calloc(1, sizeof(*binder));
    if (!binder)
        return -ENOMEM;
    binder->planner = planner;
    binder->slots_per_cycle = read_slots_per_cycle(planner->machine);
    VECTOR_FOREACH(section, planner->settings->sections) {
        Definition definition = {section, .progress = section->enabled && !section->faulty ? 0 : PROGRESS_UNUSABLE};
        family_of_metric(section->name, strcspn(section->name, "."), definition.family);
        if (section->kind == SECTION_METRIC && !VECTOR_PUSH(binder->definitions, definition))
            return -ENOMEM;
    }
    VECTOR_FOREACH(definition, binder->definitions)
        if (check(binder, definition, 0) < 0 ||
            (definition->progress == PROGRESS_SOUND && check_group_key(planner, definition) < 0))
            return -ENOMEM;
    return 0;
}

Binder *binder_free(Binder *binder) {
    if (binder)
        VECTOR_CLEAR(binder->definitions);
    free(binder);
    return NULL;
}

/* One that begins with _ serves other metrics alone. Of those with one name, the first speaks for all. */
static bool is_shown(const Binder *binder, const Definition *definition) {
    for (const Definition *earlier = binder->definitions.items; earlier < definition; earlier++)
        if (earlier->progress == PROGRESS_SOUND && streq(earlier->family, definition->family))
            return false;
    return definition->progress == PROGRESS_SOUND && definition->section->name[0] != '_' && definition->family[0];
}

/* Gives 1 if the group has its events. */
static int try_binding(Attempt *attempt, Definition *definition) {
    int node = attempt->group->left_out.cause ? -ENOENT : bind_metric(attempt, definition->family, 0);
    if (node >= 0 && attempt->formula.events.count == 0) {
        attempt->origin = definition->section->origin;
        node = FAIL(&attempt->error, -EINVAL, "the metric uses no event; a constant's name begins with _");
    }
    attempt->formula.root = (size_t)MAX(node, 0);
    return node == -EINVAL ? add_fault(attempt, definition) : node == -ENOMEM ? node : node >= 0;
}

int binder_collect(Binder *binder, const Section *section, GroupPlan *group) {
    Definition *definition = binder->definitions.items;
    while (definition->section != section)
        definition++;
    if (is_of_preset(section) || !is_shown(binder, definition))
        return 0;
    VECTOR_FOREACH(other, binder->planner->plan->groups) {
        CLEANUP(attempt_clear) Attempt attempt = {.binder = binder, .group = other};
        int r = other->uncounted && !section->temporary ? 0 : try_binding(&attempt, definition);
        if (r != 0 || definition->progress != PROGRESS_SOUND)
            return MIN(r, 0);
    }
    CLEANUP(attempt_clear) Attempt attempt = {.binder = binder, .group = group, .collects = true};
    return MIN(try_binding(&attempt, definition), 0);
}

static void sum_up(Metric *metric) {
    const Formula *formula = &metric->formula;
    uint32_t sum = libdeflate_crc32(0, formula->nodes.items, formula->nodes.count * sizeof(FormulaNode));
    VECTOR_FOREACH(name, formula->events)
        sum = libdeflate_crc32(sum, *name, strlen(*name) + 1);
    TEXT_FORMAT(metric->checksum, "%08x", sum);
}

static int bind_to_group(Binder *binder, Definition *definition, GroupPlan *group) {
    CLEANUP(attempt_clear) Attempt attempt = {.binder = binder, .group = group};
    const Section *section = definition->section;
    const Item *only = section->metric.group.items;
    int r = try_binding(&attempt, definition);
    if (r == 0 && definition->progress == PROGRESS_SOUND && only && streq(only->text, group->name) &&
        !group->owner[0] && !group->left_out.cause) {
        attempt.origin = only->origin;
        error_format(&attempt.error, "[Group %s] lacks an event of this metric", group->name);
        return add_fault(&attempt, definition);
    }
    if (r <= 0)
        return r;
    Metric metric = {.formula = attempt.formula, .published = !attempt.hidden, .whole_cores = attempt.whole_cores};
    TEXT_FORMAT(metric.name, "%.*s", (int)strcspn(section->name, "."), section->name);
    TEXT_COPY(metric.family, definition->family);
    TEXT_COPY(metric.group, group->name);
    sum_up(&metric);
    if (!VECTOR_PUSH(binder->planner->plan->metrics->list, metric))
        return -ENOMEM;
    attempt.formula = (Formula){0};
    return 0;
}

int binder_bind_all(Binder *binder) {
    Plan *plan = binder->planner->plan;
    if (!(plan->metrics = metric_set_new()))
        return -ENOMEM;
    VECTOR_FOREACH(group, plan->groups)
        VECTOR_FOREACH(definition, binder->definitions)
            if (is_shown(binder, definition) && bind_to_group(binder, definition, group) < 0)
                return -ENOMEM;
    return 0;
}
