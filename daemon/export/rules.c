#include "export/rules.h"

#include <math.h>

#include "common/text.h"

#define WINDOW "5m"
#define LEAST_COVERAGE "0.1"
#define HOST "job, instance"
#define TEXT_LIMIT ((size_t)64 << 10) /* min, max and a choice repeat their operands */

typedef struct Writer {
    Buffer out;
    const Metric *metric;
    const Totals *totals;
    const char *row, *by;                 /* the labels of a host's rows, and those of the result */
    double constants[FORMULA_NODE_LIMIT]; /* NaN for a node that needs a series */
} Writer;

static const EventLabel *label_of(const Writer *writer, size_t input) {
    const EventLabel *label = writer->totals->labels;
    while (!streq(label->name, writer->metric->formula.events.items[input]))
        label++;
    return label;
}

static void add_rate(Writer *writer, size_t input) {
    const EventLabel *label = label_of(writer, input);
    Family family;
    family_of(label, target_family_prefix(writer->totals->kind), &family);
    buffer_addf(&writer->out, "%s(%s", label->level ? "" : "rate", family.name);
    if (writer->totals->kind != TARGET_CPUS)
        buffer_addf(&writer->out, "{group=\"%s\"}", writer->totals->name);
    buffer_add_text(&writer->out, label->level ? ")" : "[" WINDOW "])");
}

static void add_selector(Writer *writer, const char *family) {
    const Metric *metric = writer->metric;
    buffer_addf(&writer->out, "%s{metric=\"%s\", group=\"%s\", formula=\"%s\"}", family, metric->family, metric->group,
                metric->checksum);
}

static void add_time(Writer *writer, const char *which, size_t input) {
    bool on_host = writer->totals->kind == TARGET_CPUS;
    json_auto_t *name = json_string(label_of(writer, input)->canonical);
    CLEANUP(freep) char *quoted = json_dumps(name, JSON_ENCODE_ANY);
    writer->out.failed |= !quoted;
    buffer_addf(&writer->out, "rate(perf%s_event_%s_seconds_total{event=%s%s%s%s}[" WINDOW "])",
                on_host ? "" : "_process", which, quoted ? quoted : "", on_host ? "" : ", group=\"",
                on_host ? "" : writer->totals->name, on_host ? "" : "\"");
}

/* The hosts that have this formula, and each of its events with enough coverage. */
static void add_usable(Writer *writer) {
    Buffer *out = &writer->out;
    add_selector(writer, "perfstatd_metric_info");
    for (size_t input = 0; input < writer->metric->formula.events.count; input++) {
        buffer_add_text(out, " and on (" HOST ") ");
        add_rate(writer, input);
        if (writer->totals->kind == TARGET_CGROUPS)
            continue;
        buffer_add_text(out, " and on (" HOST ") ");
        add_time(writer, "running", input);
        buffer_add_text(out, " >= " LEAST_COVERAGE " * ");
        add_time(writer, "enabled", input);
    }
    if (writer->totals->kind == TARGET_CGROUPS)
        buffer_addf(out,
                    " and on (" HOST ") avg_over_time(perfstatd_group_coverage_ratio{group=\"%s\"}[" WINDOW
                    "]) >= " LEAST_COVERAGE,
                    writer->totals->name);
}

static void add_series(Writer *writer, const FormulaNode *node) {
    Buffer *out = &writer->out;
    buffer_addf(out, "sum by (%s) (", writer->by);
    if (node->kind == NODE_EVENT)
        add_rate(writer, node->operands[0]);
    else {
        buffer_addf(out, "sum by (%s) (", writer->row);
        add_rate(writer, 0);
        buffer_addf(out, ") * 0 + on (" HOST ") group_left () perfstatd_host_%s", formula_spelling(node->kind));
    }
    buffer_add_text(out, " and on (" HOST ") ");
    add_selector(writer, "instance:perf_metric:usable");
    buffer_add_char(out, ')');
}

/* 0, 1 and 2 after a $ stand for the operands, = for the operator, and * for any series. */
static const char *pattern_of(const FormulaNode *node, const double *constants) {
    bool is_min = node->kind == NODE_MIN;
    if (node->kind == NODE_ABS)
        return "abs($0)";
    bool first_is_number = !isnan(constants[node->operands[0]]),
         second_is_number = !isnan(constants[node->operands[1]]);
    switch (node->kind) {
    case NODE_DIVIDE:
        return constants[node->operands[1]] == 0 ? "($* < $*)" : second_is_number ? "($0 / $1)" : "($0 / ($1 != 0))";
    case NODE_MIN:
    case NODE_MAX:
        if (first_is_number)
            return is_min ? "clamp_max($1, $0)" : "clamp_min($1, $0)";
        if (second_is_number)
            return is_min ? "clamp_max($0, $1)" : "clamp_min($0, $1)";
        return is_min ? "($0 <= $1 or $1 < $0)" : "($0 >= $1 or $1 > $0)";
    case NODE_CHOOSE:
    case NODE_CHECK:
        if (second_is_number)
            return constants[node->operands[1]] != 0 ? "($0 + 0 * $*)"
                   : node->kind == NODE_CHOOSE       ? "($2 + 0 * $*)"
                                                     : "($* < $*)";
        return node->kind == NODE_CHECK ? "(($1 != 0) * 0 + $0)" : "(($1 != 0) * 0 + $0 or ($1 == 0) * 0 + $2)";
    default:
        return node->kind >= NODE_AT_MOST ? "($0 $= bool $1)" : "($0 $= $1)";
    }
}

static void add_node(Writer *writer, size_t index) {
    const FormulaNode *node = &writer->metric->formula.nodes.items[index];
    if (!isnan(writer->constants[index]))
        buffer_addf(&writer->out, writer->constants[index] < 0 ? "(%.17g)" : "%.17g", writer->constants[index]);
    else if (node->kind <= NODE_SOCKETS)
        add_series(writer, node);
    else
        for (const char *at = pattern_of(node, writer->constants); *at && writer->out.size < TEXT_LIMIT; at++)
            if (*at != '$')
                buffer_add_char(&writer->out, *at);
            else if (*++at == '=')
                buffer_add_text(&writer->out, formula_spelling(node->kind));
            else if (*at == '*')
                add_series(writer, &(FormulaNode){.kind = NODE_EVENT});
            else
                add_node(writer, node->operands[*at - '0']);
}

static void push_rule(json_t **rules, Writer *writer, const char *record) {
    const Metric *metric = writer->metric;
    if (writer->out.size < TEXT_LIMIT)
        json_push(rules, json_pack("{ss ss s{ss ss}}", "record", record, "expr", buffer_text(&writer->out), "labels",
                                   "group", metric->group, "formula", metric->checksum));
    buffer_clear(&writer->out);
}

static json_t *make_rules(const Metric *metric, const Totals *totals, Headcount headcount) {
    bool of_cgroups = totals->kind == TARGET_CGROUPS;
    Writer writer = {.metric = metric, .totals = totals, .row = of_cgroups ? HOST ", cgroup, unit, pod_uid" : HOST};
    double events[GROUP_EVENT_LIMIT];
    json_t *rules = json_array();
    if (metric->whole_cores && headcount.cpus > headcount.cores && totals->kind != TARGET_CPUS)
        return rules;
    for (size_t i = 0; i < GROUP_EVENT_LIMIT; i++)
        events[i] = NAN;
    /* Rates are counts in one second. */
    formula_evaluate(&metric->formula, &(FormulaInputs){events, {NAN, NAN, 1, NAN, NAN, NAN}}, writer.constants);

    add_usable(&writer);
    push_rule(&rules, &writer, "instance:perf_metric:usable");
    for (int of_fleet = 0; of_fleet < 2; of_fleet++) {
        char record[FAMILY_NAME_MAX];
        TEXT_FORMAT(record, "%s:%s_metric_%s:rate" WINDOW, of_fleet ? "job" : "instance",
                    target_family_prefix(totals->kind), metric->family);
        writer.by = !of_fleet ? writer.row : of_cgroups ? "job, unit" : "job";
        add_node(&writer, metric->formula.root);
        push_rule(&rules, &writer, record);
    }
    return rules;
}

/* A host family has no group label, so a rule cannot leave out the CPUs that other groups add to it. */
static bool has_its_families_alone(const Roster *roster, const GroupStatus *group, const Metric *metric) {
    const Writer writer = {.metric = metric, .totals = group->totals};
    VECTOR_FOREACH(family, roster->families)
        for (size_t input = 0; group->totals->kind == TARGET_CPUS && input < metric->formula.events.count; input++)
            if (!family->for_task && streq(family->event, label_of(&writer, input)->canonical))
                VECTOR_FOREACH(feed, family->feeds)
                    if (feed->group != FEED_NONE && &roster->groups.items[feed->group] != group &&
                        feed->key.place.cpu != PLACE_NONE && !cpu_mask_has(&group->target.cpus, feed->key.place.cpu))
                        return false;
    return true;
}

json_t *rules_make(const Roster *roster) {
    json_t *groups = json_array();
    for (size_t i = 0; roster->metrics && i < roster->metrics->list.count; i++) {
        const Metric *metric = &roster->metrics->list.items[i];
        const GroupStatus *group = roster_find(roster, metric->group);
        const Totals *totals = group->totals;
        if (metric->published && totals->published && has_its_families_alone(roster, group, metric))
            json_push(&groups,
                      json_pack("{so so}", "name",
                                json_sprintf("perfstatd %s %s %s", metric->group, metric->family, metric->checksum),
                                "rules", make_rules(metric, totals, roster->headcount)));
    }
    return json_pack("{so}", "groups", groups);
}
