#include "settings/settings.h"

#include "common/text.h"
#include "settings/keys.h"
#include "settings/presets.h"

static int add_fault(Settings *settings, Section *section, Origin origin, const char *message) {
    section->faulty = true;
    settings->faults.fatal |= section->kind == SECTION_DAEMON;
    return faults_add(&settings->faults, origin, section->title, message);
}

static int apply_line(Section *section, const Block *block, const Assignment *line, Error *error) {
    if (!line->key)
        return FAIL(error, -EINVAL, "%s", line->value);
    const Key *key = key_find(section->kind, line->key, error);
    if (!key)
        return -EINVAL;
    if (block->from_caller && key->flags & KEY_FILES_ONLY)
        return FAIL(error, -EINVAL, "%s= is set in the administrator's files alone", key->name);

    int r = key_assign(key, section, line->value, (Origin){block->file, line->line}, error);
    if (r == 0 && section->reset) {
        section_clear(section);
        r = section_init(section, block->heading, error);
        section->origin = (Origin){block->file, block->line};
        section->removed = section->defined = true;
        section->temporary = block->temporary;
    } else
        section->removed = false;
    return r;
}

static int apply_block(Settings *settings, Section *section, const Block *block) {
    section->defined |= !block->from_caller;
    VECTOR_FOREACH(line, block->assignments) {
        Error error = {0};
        int r = apply_line(section, block, line, &error);
        if (r < 0 && r != -ENOMEM)
            r = add_fault(settings, section, (Origin){block->file, line->line}, error.text);
        if (r < 0)
            return r;
        if (section->removed && section->kind != SECTION_DAEMON)
            faults_forget(&settings->faults, section->title);
    }
    return 0;
}

/* Callers' changes to a section that the administrator has since deleted. */
static bool is_orphan(const Section *section) {
    const ItemList *subject = section->kind == SECTION_GROUP    ? &section->group.events
                              : section->kind == SECTION_PROBE  ? &section->probe.tracepoint
                              : section->kind == SECTION_METRIC ? &section->metric.expression
                                                                : &section->sampler.event;
    return !section->defined && !section->faulty && subject->count == 0 && section->presets.count == 0;
}

static void drop_removed(Settings *settings) {
    size_t kept = 0;
    VECTOR_FOREACH(section, settings->sections)
        if (section->removed || is_orphan(section))
            section_clear(section);
        else
            settings->sections.items[kept++] = *section;
    settings->sections.count = kept;
}

static bool conditions_hold(const Section *section, const Host *host) {
    bool asked = false, matched = false;
    VECTOR_FOREACH(condition, section->cpu_conditions) {
        bool negated = condition->text[0] == '!', matches = host_cpu_matches(host, condition->text + negated);
        if (negated && matches)
            return false;
        asked |= !negated;
        matched |= matches;
    }
    return matched || !asked;
}

static bool pmu_conditions_hold(const Section *section, const Machine *machine) {
    VECTOR_FOREACH(condition, section->pmu_conditions) {
        bool negated = condition->text[0] == '!';
        if (machine_offers(machine, condition->text + negated) == negated)
            return false;
    }
    return true;
}

/* The daemon itself cannot be left out, so its conditions gate one heading's lines. */
static int merge_daemon_block(Settings *settings, Section *alone, const Block *block, const Host *host) {
    settings->main.origin = (Origin){block->file, block->line};
    int r = apply_block(settings, alone, block);
    return r < 0 || alone->faulty || !alone->enabled || !conditions_hold(alone, host)
               ? r
               : apply_block(settings, &settings->main, block);
}

static int merge_block(Settings *settings, const Block *block, const Host *host) {
    CLEANUP(section_clear) Section fresh = {0};
    Origin origin = {block->file, block->line};
    Error error = {0};

    if (!block->heading) {
        if (block->assignments.count == 0)
            return 0;
        const Assignment *first = block->assignments.items;
        error_format(&error, "\"%.60s\" stands before any [Section] heading", first->key ? first->key : "");
        return add_fault(settings, &fresh, (Origin){block->file, first->line}, first->key ? error.text : first->value);
    }

    int r = section_init(&fresh, block->heading, &error);
    if (r < 0)
        return r == -ENOMEM ? r : faults_add(&settings->faults, origin, block->heading, error.text);
    if (fresh.kind == SECTION_DAEMON)
        return merge_daemon_block(settings, &fresh, block, host);

    size_t own_count = 0;
    VECTOR_FOREACH(section, settings->sections) {
        if (streq(section->title, fresh.title))
            return apply_block(settings, section, block);
        own_count += !section->preset;
    }

    if (own_count >= SECTION_LIMIT) {
        error_format(&error, "there may be %d sections", SECTION_LIMIT);
        return add_fault(settings, &fresh, origin, error.text);
    }
    fresh.origin = origin;
    fresh.preset = block->preset;
    if (!VECTOR_PUSH(settings->sections, fresh))
        return -ENOMEM;
    fresh = (Section){0};
    return apply_block(settings, &settings->sections.items[settings->sections.count - 1], block);
}

static const char *find_probe_clash(const ProbeValues *probe, const TargetValues *target) {
    if (probe->tracepoint.count == 0)
        return "the probe has no Tracepoint=";
    if ((target->process > 0) + (target->thread > 0) + probe->cgroup.count > 1)
        return "a probe takes one of Process=, Thread= and Cgroup=";
    return probe->histogram.count > 0 && probe->count_by.count > 0 ? "a probe takes Histogram= or CountBy=" : NULL;
}

static const char *find_clash(const Section *section) {
    if (section->kind == SECTION_PROBE)
        return find_probe_clash(&section->probe, &section->target);
    if (section->kind == SECTION_METRIC)
        return section->metric.expression.count == 0 ? "the metric has no Expression=" : NULL;
    const TargetValues *target = &section->target;
    bool is_group = section->kind == SECTION_GROUP;
    if (is_group && section->group.events.count == 0 && presets_picked(&section->presets).count == 0)
        return "the group has no Events= or Presets=";
    if ((target->process > 0) + (target->thread > 0) + (cpu_mask_count(&target->cpus) > 0) > 1)
        return is_group ? "a group takes one of CPUs=, Process= and Thread="
                        : "a sampler takes one of CPUs=, Process= and Thread=";
    if (is_group && section->group.cgroups.count > 0 && (target->process > 0 || target->thread > 0))
        return "Cgroups= cannot go with Process= or Thread=";
    if (is_group && target->process > 0 && section->group.pinned)
        return "Pinned= cannot go with Process=: the kernel would not tell when a new thread gets no counter";
    if (!is_group && section->sampler.frequency > 0 && section->sampler.period > 0)
        return "a sampler takes Frequency= or Period=; an empty value resets one";
    return NULL;
}

static int check_daemon(Settings *settings) {
    const DaemonValues *values = &settings->main.daemon;
    Error error;
    if (!values->tls_certificate != !values->tls_key)
        return add_fault(settings, &settings->main, settings->main.origin, "TLSCertificate= and TLSKey= go together");
    if (values->listen.count <= LISTEN_LIMIT)
        return 0;
    error_format(&error, "Listen= takes up to %d addresses", LISTEN_LIMIT);
    return add_fault(settings, &settings->main, values->listen.items[LISTEN_LIMIT].origin, error.text);
}

/* The presets that [Daemon] names, and those that groups name. */
typedef struct PresetSets {
    uint64_t of_daemon, of_groups;
} PresetSets;

static uint64_t set_of(const ItemList *items) {
    Picks picks = presets_picked(items);
    uint64_t set = 0;
    for (size_t i = 0; i < picks.count; i++)
        set |= preset_bit(picks.items[i].preset);
    return set;
}

static PresetSets find_wanted(const Settings *settings) {
    PresetSets wanted = {.of_daemon = set_of(&settings->main.presets)};
    VECTOR_FOREACH(section, settings->sections)
        wanted.of_groups |= section->enabled ? set_of(&section->presets) : 0;
    return wanted;
}

static void forget_sections(Settings *settings) {
    VECTOR_FOREACH(section, settings->sections)
        section_clear(section);
    VECTOR_CLEAR(settings->sections);
    section_clear(&settings->main);
    faults_clear(&settings->faults);
    document_clear(&settings->presets);
}

/* The presets go first, so that any file can change them. A group takes the counters and metrics of one alone. */
static int merge_all(Settings *settings, PresetSets presets, const Host *host) {
    Error error;
    forget_sections(settings);
    int r = section_init(&settings->main, "Daemon", &error);
    if (r == 0)
        r = presets_add(&settings->presets, presets.of_daemon | presets.of_groups);
    VECTOR_FOREACH(block, settings->presets)
        if (r == 0 && block->heading &&
            (presets.of_daemon & preset_bit(block->preset) || text_after(block->heading, "Group ") ||
             text_after(block->heading, "Metric ")))
            r = merge_block(settings, block, host);
    VECTOR_FOREACH(block, settings->document)
        if (r == 0)
            r = merge_block(settings, block, host);
    drop_removed(settings);
    return r;
}

int settings_new(Document *document, const Host *host, const Machine *machine, Settings **ret) {
    CLEANUP(settings_freep) Settings *settings = calloc(1, sizeof(*settings));
    if (!settings)
        return -ENOMEM;
    settings->document = *document;
    *document = (Document){0};

    /* Which presets are wanted shows only once the files are merged, and a preset's group may name more. */
    int r = 0;
    for (PresetSets loaded = {0}, wanted; (r = merge_all(settings, loaded, host)) == 0; loaded = wanted) {
        wanted = find_wanted(settings);
        wanted.of_groups |= loaded.of_groups;
        if (wanted.of_daemon == loaded.of_daemon && !(wanted.of_groups & ~(loaded.of_groups | loaded.of_daemon)))
            break;
    }

    VECTOR_FOREACH(section, settings->sections) {
        section->unsuited = !conditions_hold(section, host) || !pmu_conditions_hold(section, machine);
        section->enabled &= !section->unsuited;
        const char *clash = section->enabled && !section->faulty ? find_clash(section) : NULL;
        if (r == 0 && clash)
            r = add_fault(settings, section, section->origin, clash);
    }
    if (r == 0)
        r = check_daemon(settings);
    if (r == 0)
        *ret = TAKE(settings);
    return r;
}

const Section *settings_find(const Settings *settings, const char *title) {
    VECTOR_FOREACH(section, settings->sections)
        if (streq(section->title, title))
            return section;
    return streq(settings->main.title, title) ? &settings->main : NULL;
}

Settings *settings_free(Settings *settings) {
    if (settings) {
        forget_sections(settings);
        document_clear(&settings->document);
        free(settings);
    }
    return NULL;
}
