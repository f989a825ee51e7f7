#include "pmu/event.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/buffer.h"
#include "common/nearest.h"
#include "common/text.h"
#include "pmu/generic.h"
#include "pmu/missing.h"
#include "pmu/terms.h"
#include "pmu/vendor.h"

static bool are_modifiers(const char *text) {
    return text[0] && !text[strspn(text, "ukhpPGHIDSWeb")];
}

static int apply_modifiers(Event *event, const char *modifiers, Error *error) {
    bool user = false, kernel = false;
    unsigned precision = 0;
    for (const char *letter = modifiers; *letter; letter++) {
        if (!strchr("ukp", *letter))
            return FAIL(error, -EINVAL, "unknown modifier in \"%s\"; the modifiers are u, k and p%s", modifiers,
                        *letter == 'D' ? ", and Pinned=yes pins a group" : "");
        user |= *letter == 'u';
        kernel |= *letter == 'k';
        precision += *letter == 'p';
    }
    if (precision > 3)
        return FAIL(error, -EINVAL, "at most three p modifiers are allowed");

    event->attr.precise_ip = precision;
    event->attr.exclude_user = event->kernel_only = kernel && !user;
    event->attr.exclude_kernel = event->user_only = user && !kernel;
    event->attr.exclude_hv = user != kernel;
    return 0;
}

static bool resolve_generic(const char *name, Event *event) {
    GenericEvent generic;
    if (!generic_event_find(name, &generic))
        return false;

    TEXT_COPY(event->label.canonical, generic.name);
    event->attr.type = generic.type;
    event->attr.config = generic.config;
    event->kind = PMU_CORE;
    if (generic.type == PERF_TYPE_SOFTWARE) {
        event->kind = PMU_SOFTWARE;
        TEXT_COPY(event->pmu, "software");
        if (generic.config <= PERF_COUNT_SW_TASK_CLOCK) {
            TEXT_COPY(event->label.unit, "ns");
            /* The kernel counts all of the time whatever the mode, so the name must not claim one. */
            event->attr.exclude_user = event->attr.exclude_kernel = event->attr.exclude_hv = 0;
        }
    }
    return true;
}

static bool resolve_raw(const char *name, Event *event) {
    if (name[0] != 'r')
        return false;
    const char *digits = text_after(name, "r0x") ? name + 3 : name + 1;
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (length == 0 || length > 16 || digits[length])
        return false;

    event->attr.type = PERF_TYPE_RAW;
    event->attr.config = strtoull(digits, NULL, 16);
    event->kind = PMU_CORE;
    TEXT_FORMAT(event->label.canonical, "r%" PRIx64, (uint64_t)event->attr.config);
    return true;
}

static bool is_plain_name(const char *name, size_t length) {
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)name[i]) && name[i] != '_' && name[i] != '-')
            return false;
    return length > 0;
}

static int resolve_tracepoint(const Machine *machine, const char *name, Event *event, Error *error) {
    size_t colon = strcspn(name, ":");
    if (strpbrk(name, "*?["))
        return FAIL(error, -EINVAL, "\"%s\" is a pattern; name each tracepoint", name);
    if (!is_plain_name(name, colon) || !is_plain_name(name + colon + 1, strlen(name + colon + 1)))
        return FAIL(error, -EINVAL, "\"%s\" is no tracepoint; write subsystem:name", name);

    event->attr.type = PERF_TYPE_TRACEPOINT;
    event->kind = PMU_SOFTWARE;
    TEXT_COPY(event->pmu, "tracepoint");
    TEXT_COPY(event->label.canonical, name);

    uint64_t id = 0;
    int r = machine->tracepoints.find(name, &id);
    event->attr.config = id;
    return r < 0 ? missing_tracepoint(machine, name, r, event) : 0;
}

static int explain_unknown(const Machine *machine, const char *name, Error *error) {
    Nearest nearest = {.wanted = name};
    GenericEvent generic;
    for (size_t i = 0; generic_event_at(i, &generic); i++) {
        nearest_offer(&nearest, generic.name);
        if (generic.alias[0])
            nearest_offer(&nearest, generic.alias);
    }
    VECTOR_FOREACH(pmu, machine->pmus) {
        CLEANUP(string_list_clear) StringList aliases = {0};
        int r = machine_list_aliases(machine, pmu, &aliases);
        if (r < 0)
            return r;
        VECTOR_FOREACH(alias, aliases)
            nearest_offer(&nearest, *alias);
    }
    return FAIL(error, -EINVAL, "unknown event \"%s\"; did you mean \"%s\"?", name, nearest.best);
}

static int resolve_on_core_types(const Machine *machine, const char *alias, Event *event, Error *error) {
    Event given = *event;
    Encoding encodings[CORE_TYPE_LIMIT] = {0}, *next = encodings;
    VECTOR_FOREACH(pmu, machine->pmus)
        if (pmu->kind == PMU_CORE && machine_has_alias(machine, pmu->name, alias)) {
            *event = given;
            int r = terms_resolve(machine, pmu->name, alias, event, error);
            if (r < 0 || event->missing.cause)
                return r;
            *next++ = (Encoding){pmu->type, event->attr.config, event->attr.config1};
        }
    memcpy(event->by_core_type, encodings, sizeof(encodings));
    TEXT_FORMAT(event->label.canonical, "cpu/%s/", alias);
    event->pmu[0] = '\0';
    return 0;
}

/* A name with no PMU before it: an alias of one PMU or of several like ones, or else a vendor's name. */
static int resolve_bare_alias(const Machine *machine, const char *name, Event *event, Error *error) {
    /* Commonly written bare, and no misspelling on a machine that lacks them. */
    static const char *const intel_aliases[] = {"slots",
                                                "mem-loads",
                                                "mem-stores",
                                                "topdown-retiring",
                                                "topdown-bad-spec",
                                                "topdown-fe-bound",
                                                "topdown-be-bound",
                                                "topdown-heavy-ops",
                                                "topdown-br-mispredict",
                                                "topdown-fetch-lat",
                                                "topdown-mem-bound"};
    const Pmu *owner = NULL;
    char stem[PMU_NAME_MAX] = "";
    bool several = false;
    VECTOR_FOREACH(pmu, machine->pmus) {
        if (!is_plain_name(name, strlen(name)) || !machine_has_alias(machine, pmu->name, name))
            continue;
        several = owner;
        if (!owner) {
            const char *number = strrchr(pmu->name, '_');
            TEXT_FORMAT(stem, "%.*s", number ? (int)(number - pmu->name) : 0, pmu->name);
            owner = pmu;
        } else if (owner->kind == PMU_CORE ? pmu->kind != PMU_CORE : !pmu_is_box_of(pmu, stem))
            return FAIL(error, -EINVAL, "several PMUs have \"%s\"; write %s/%s/ or %s/%s/", name, owner->name, name,
                        pmu->name, name);
    }
    if (several && owner->kind == PMU_CORE)
        return resolve_on_core_types(machine, name, event, error);
    if (owner || text_lookup(intel_aliases, ELEMENTS(intel_aliases), name) >= 0)
        return terms_resolve(machine, several ? stem : owner ? owner->name : "cpu", name, event, error);
    return vendor_resolve(machine, name, event) ? 0 : explain_unknown(machine, name, error);
}

static int resolve(const Machine *machine, const char *head, const char *terms, Event *event, Error *error) {
    GenericEvent generic;
    const char *colon = strchr(head, ':');
    int r = 0;

    if (colon) {
        char before[EVENT_TEXT_MAX];
        TEXT_FORMAT(before, "%.*s", (int)(colon - head), head);
        if (generic_event_find(before, &generic))
            return FAIL(error, -EINVAL, "unknown modifier in \"%s\"; the modifiers are u, k and p", head);
        r = resolve_tracepoint(machine, head, event, error);
    } else if (!resolve_generic(head, event) && !resolve_raw(head, event)) {
        if (!terms[0])
            return resolve_bare_alias(machine, head, event, error);
        if (!is_plain_name(head, strlen(head) - text_ends_with(head, "*")))
            return FAIL(error, -EINVAL, "\"%s\" is no PMU's name", head);
        return terms_resolve(machine, head, terms, event, error);
    }
    if (r == 0 && terms[0])
        return FAIL(error, -EINVAL, "\"%s\" takes no term but name=", head);
    return r;
}

int event_parse(const Machine *machine, const char *text, Event *event, Error *error) {
    char head[EVENT_TEXT_MAX], name[EVENT_TEXT_MAX] = "", terms[EVENT_TEXT_MAX] = "";
    const char *modifiers = "";

    *event = (Event){.label.scale = 1};
    if (!TEXT_COPY(head, text))
        return FAIL(error, -EINVAL, "an event may have %d characters: \"%.40s...\"", EVENT_TEXT_MAX - 1, text);
    if (text[0] == '{')
        return FAIL(error, -EINVAL, "leave out the braces of \"%s\": each [Group] section is one group", text);
    for (const char *letter = text; *letter; letter++)
        if (!isgraph((unsigned char)*letter))
            return FAIL(error, -EINVAL, "\"%s\" has a character that is not printable ASCII", text);

    char *slash = strchr(head, '/'), *colon = strrchr(head, ':');
    if (slash) {
        char *closing = strchr(slash + 1, '/');
        if (!closing)
            return FAIL(error, -EINVAL, "\"%s\" lacks its closing slash", text);
        *slash = *closing = '\0';
        modifiers = closing + 1 + (closing[1] == ':');
        int r = terms_take_name(slash + 1, name, terms, error);
        if (r < 0)
            return r;
    } else if (colon && are_modifiers(colon + 1)) {
        *colon = '\0';
        modifiers = colon + 1;
    }

    int r = apply_modifiers(event, modifiers, error);
    if (r == 0)
        r = resolve(machine, head, terms, event, error);
    if (r < 0)
        return r;

    if (event->kind == PMU_CORE && !event->missing.cause)
        event->missing = machine->counters.unsound;
    const char *mode = event->attr.exclude_kernel ? ":u" : event->attr.exclude_user ? ":k" : "";
    TEXT_COPY(event->label.name, name[0] ? name : text);
    TEXT_COPY(head, name[0] ? name : event->label.canonical);
    TEXT_FORMAT(event->label.canonical, "%s%s", head, mode);
    return 0;
}

bool event_is_on(const Event *event, const Pmu *pmu) {
    if (event->pmu[0])
        return event->on_every_box ? pmu_is_box_of(pmu, event->pmu) : streq(event->pmu, pmu->name);
    bool is_listed = event->by_core_type[0].type == 0;
    for (size_t i = 0; i < CORE_TYPE_LIMIT; i++)
        is_listed |= event->by_core_type[i].type == pmu->type;
    return pmu->kind == PMU_CORE && is_listed;
}

Problem event_lack(const Event *event, const Machine *machine) {
    Problem lack = event->missing;
    if (!lack.cause && event->kind == PMU_CORE && machine->core_pmu_count == 0)
        problem_set_no_pmu(&lack);
    return lack;
}

bool event_same_count(const Event *a, const Event *b) {
    if (a->missing.cause || b->missing.cause)
        return streq(a->label.canonical, b->label.canonical);
    return a->on_every_box == b->on_every_box && a->attr.type == b->attr.type && a->attr.config == b->attr.config &&
           a->attr.config1 == b->attr.config1 && a->attr.config2 == b->attr.config2 &&
           a->attr.exclude_user == b->attr.exclude_user && a->attr.exclude_kernel == b->attr.exclude_kernel;
}

bool event_equal(const Event *a, const Event *b) {
    return event_same_count(a, b) && a->missing.cause == b->missing.cause && streq(a->label.name, b->label.name) &&
           streq(a->label.canonical, b->label.canonical);
}

int event_list_split(const char *text, StringList *events, Error *error) {
    CLEANUP(buffer_clear) Buffer item = {0};
    bool in_slashes = false;
    char quote = '\0';

    for (const char *letter = text;; letter++) {
        if ((*letter == '"' || *letter == '\'') && (!quote || quote == *letter)) {
            quote = (char)(quote ? '\0' : *letter);
            continue;
        }
        bool space = isspace((unsigned char)*letter);
        if (space && in_slashes && item.size > 0 && item.data[item.size - 1] == ',')
            continue;
        if (*letter && !space && (*letter != ',' || in_slashes)) {
            in_slashes ^= *letter == '/';
            buffer_add_char(&item, *letter);
            continue;
        }
        if (!buffer_text(&item) || (item.size > 0 && string_list_add(events, item.data) < 0))
            return -ENOMEM;
        item.size = 0;
        in_slashes = false;
        if (!*letter)
            return quote ? FAIL(error, -EINVAL, "a quote is not closed") : 0;
    }
}
