#include "pmu/terms.h"

#include <math.h>

#include "common/file.h"
#include "common/parse.h"
#include "common/text.h"
#include "pmu/generic.h"
#include "pmu/missing.h"

#define TERM_LIMIT (EVENT_TEXT_MAX / 2)

typedef struct Term {
    const char *key;
    uint64_t value; /* 1 for a bare word */
    bool bare;
    bool required; /* "?" in an alias: the user must give it */
} Term;

typedef struct Terms {
    char text[EVENT_TEXT_MAX];
    Term items[TERM_LIMIT];
    size_t count;
} Terms;

int terms_take_name(char *terms, char *name, char *others, Error *error) {
    if (!terms[0])
        return FAIL(error, -EINVAL, "nothing stands between the slashes");
    for (char *term; (term = strsep(&terms, ","));) {
        const char *value = text_after(term, "name=");
        size_t length = strlen(others);
        if (!term[0] || (value && !value[0]))
            return FAIL(error, -EINVAL, "a term between the slashes is empty");
        if (value)
            text_format(name, EVENT_TEXT_MAX, "%s", value);
        else
            text_format(others + length, EVENT_TEXT_MAX - length, "%s%s", length ? "," : "", term);
    }
    return 0;
}

static int terms_split(const char *text, Terms *terms, Error *error) {
    TEXT_COPY(terms->text, text);
    terms->count = 0;
    for (char *rest = terms->text, *value; (value = strsep(&rest, ","));) {
        Term term = {.key = text_trim(strsep(&value, "=")), .value = 1};
        term.bare = !value;
        term.required = value && streq(value, "?");
        if (!term.key[0] || term.key[0] == '.')
            return FAIL(error, -EINVAL, "a term in \"%s\" has no name", text);
        if (value && !term.required && parse_number(text_trim(value), &term.value) < 0)
            return FAIL(error, -EINVAL, "the value \"%s\" of %s is no number; write hexadecimal with 0x", value,
                        term.key);
        terms->items[terms->count++] = term;
    }
    return 0;
}

static __u64 *config_field(struct perf_event_attr *attr, const char *name) {
    return streq(name, "config")    ? &attr->config
           : streq(name, "config1") ? &attr->config1
           : streq(name, "config2") ? &attr->config2
                                    : NULL;
}

static void set_malformed(const Pmu *pmu, const char *name, Event *event) {
    problem_set(&event->missing, CAUSE_NOT_SUPPORTED, "give the event by its config= code",
                "sysfs describes \"%s\" of PMU %s in a way that is not understood", name, pmu->name);
}

/* -ENOENT if the PMU has no such term. */
static int encode_term(const Machine *machine, const Pmu *pmu, const Term *term, Event *event, Error *error) {
    __u64 *field = config_field(&event->attr, term->key);
    uint64_t bits = UINT64_MAX;
    if (!field) {
        char format[128];
        int r = file_read_line(format, sizeof(format), machine->sysfs_fd, PMU_DIRECTORY "/%s/format/%s", pmu->name,
                               term->key);
        if (r < 0)
            return r;
        /* "config:0-7,32-35": the bits are written as a CPU list is. */
        char *ranges = format;
        CpuMask mask = {0};
        field = config_field(&event->attr, strsep(&ranges, ":"));
        if (!field || !ranges || cpu_mask_parse(&mask, ranges) < 0 || cpu_mask_next(&mask, 64) >= 0) {
            set_malformed(pmu, term->key, event);
            return 0;
        }
        bits = mask.words[0];
    }

    unsigned width = bit_count(bits);
    if (width < 64 && term->value >> width)
        return FAIL(error, -ERANGE, "the value of %s is too large: PMU %s has %u bits for it", term->key, pmu->name,
                    width);
    *field &= ~bits;
    for (uint64_t value = term->value; bits; value >>= 1)
        *field |= (value & 1) << bit_pop(&bits);
    return 0;
}

/* Gives an empty line where the alias has no such attribute. */
static int read_attribute(const Machine *machine, const Pmu *pmu, const char *alias, const char *suffix, char *line,
                          size_t size) {
    int r = file_read_line(line, size, machine->sysfs_fd, PMU_DIRECTORY "/%s/events/%s.%s", pmu->name, alias, suffix);
    return r == -ENOENT ? 0 : r;
}

static int read_alias_attributes(const Machine *machine, const Pmu *pmu, const char *alias, Event *event) {
    char scale[128] = "", snapshot[16] = "", per_package[16] = "";
    int r = read_attribute(machine, pmu, alias, "unit", event->label.unit, sizeof(event->label.unit));
    if (r == 0)
        r = read_attribute(machine, pmu, alias, "scale", scale, sizeof(scale));
    if (r == 0)
        r = read_attribute(machine, pmu, alias, "snapshot", snapshot, sizeof(snapshot));
    if (r == 0)
        r = read_attribute(machine, pmu, alias, "per-pkg", per_package, sizeof(per_package));
    if (r < 0)
        return r;

    text_make_printable(event->label.unit);
    event->label.level = snapshot[0] && !streq(snapshot, "0");
    event->per_package = per_package[0] && !streq(per_package, "0");
    if (scale[0]) {
        char *end;
        double value = strtod(text_trim(scale), &end);
        if (*end || !isnormal(value) || value < 0)
            set_malformed(pmu, alias, event);
        else
            event->label.scale = value;
    }
    return 0;
}

static bool terms_have(const Terms *terms, const char *key) {
    for (size_t i = 0; i < terms->count; i++)
        if (streq(terms->items[i].key, key))
            return true;
    return false;
}

/* -ENOENT if the PMU has no such alias. */
static int encode_alias(const Machine *machine, const Pmu *pmu, const char *alias, const Terms *given, Event *event,
                        Error *error) {
    char text[EVENT_TEXT_MAX];
    int r = file_read_line(text, sizeof(text), machine->sysfs_fd, PMU_DIRECTORY "/%s/events/%s", pmu->name, alias);
    if (r < 0)
        return r;

    Terms terms;
    Error ignored;
    r = terms_split(text, &terms, &ignored);
    for (size_t i = 0; r == 0 && i < terms.count; i++) {
        const Term *term = &terms.items[i];
        if (!term->required)
            r = encode_term(machine, pmu, term, event, &ignored);
        else if (!terms_have(given, term->key))
            return FAIL(error, -EINVAL, "%s/%s/ needs a value for %s", pmu->name, alias, term->key);
    }
    if (r == -EINVAL || r == -ERANGE || r == -ENOENT) {
        set_malformed(pmu, alias, event);
        return 0;
    }
    return r < 0 ? r : read_alias_attributes(machine, pmu, alias, event);
}

/* cpu/cycles/ and cpu_atom/LLC-loads/ name a generic event on one PMU. */
static int encode_generic(const Pmu *pmu, const char *name, Event *event) {
    GenericEvent generic;
    if (pmu->kind != PMU_CORE || !generic_event_find(name, &generic) || generic.type == PERF_TYPE_SOFTWARE)
        return -ENOENT;
    event->attr.type = generic.type;
    event->attr.config = generic.config;
    return 0;
}

/* For the boxes of one stem, the first stands for all. */
static const Pmu *choose_pmu(const Machine *machine, const char *name, Event *event) {
    size_t length = strcspn(name, "*");
    length -= name[length] && length > 0 && name[length - 1] == '_';
    TEXT_FORMAT(event->pmu, "%.*s", (int)length, name);
    const Pmu *named = machine_find_pmu(machine, event->pmu);
    VECTOR_FOREACH(pmu, machine->pmus)
        if (!named && pmu_is_box_of(pmu, event->pmu)) {
            event->on_every_box = true;
            return pmu;
        }
    return named;
}

int terms_resolve(const Machine *machine, const char *pmu_name, const char *text, Event *event, Error *error) {
    Terms terms;
    int r = terms_split(text, &terms, error);
    if (r < 0)
        return r;
    const Pmu *pmu = choose_pmu(machine, pmu_name, event);
    TEXT_FORMAT(event->label.canonical, "%s/%s/", event->pmu, text);
    if (!pmu)
        return missing_pmu(machine, event->pmu, event);
    event->attr.type = pmu->type;
    event->kind = pmu->kind;

    /* Aliases first, so that a term overrides them wherever it stands. */
    bool is_alias[TERM_LIMIT] = {0};
    for (size_t i = 0; i < terms.count; i++) {
        if (terms.items[i].required)
            return FAIL(error, -EINVAL, "%s needs a value", terms.items[i].key);
        r = terms.items[i].bare ? encode_alias(machine, pmu, terms.items[i].key, &terms, event, error) : -ENOENT;
        if (r == -ENOENT && terms.count == 1 && terms.items[i].bare)
            r = encode_generic(pmu, terms.items[i].key, event);
        if (r < 0 && r != -ENOENT)
            return r;
        is_alias[i] = r == 0;
        event->is_slots |= is_alias[i] && streq(terms.items[i].key, "slots");
    }
    for (size_t i = 0; i < terms.count; i++) {
        r = is_alias[i] ? 0 : encode_term(machine, pmu, &terms.items[i], event, error);
        if (r < 0)
            return r == -ENOENT ? missing_term(machine, pmu, terms.items[i].key, event) : r;
    }
    return 0;
}
