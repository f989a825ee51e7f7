#include "count/probe.h"

#include <inttypes.h>

#include "common/text.h"
#include "kernel/descriptor.h"

static Totals *make_totals(const ProbePlan *plan) {
    Event columns[] = {[COLUMN_HITS] = {.label.name = "hits"},
                       [COLUMN_KEPT] = {.label.name = "kept"},
                       [COLUMN_SUM] = {.label.name = "sum"}};
    GroupPlan shape = plan->base;
    shape.target.kind = TARGET_PROBE;
    shape.events.items = columns;
    shape.events.count = ELEMENTS(columns);
    Totals *totals = totals_new(&shape);
    if (!totals || totals_row(totals, (RowKey){PLACE_HOST, 0}) < 0)
        return totals_unref(totals);
    totals->row_limit = 1 + plan->shape.bin_count;
    totals->probe = (ProbeLabel){.breakdown = plan->shape.breakdown, .is_signed = plan->shape.field.is_signed};
    TEXT_COPY(totals->probe.tracepoint, plan->base.events.count > 0 ? plan->base.events.items->label.name : "");
    TEXT_COPY(totals->probe.field, plan->field);
    return totals;
}

static int open_program(Probe *probe, const Machine *machine) {
    const GroupPlan *base = &probe->plan.base;
    int64_t now_ns = descriptor_clock_ns();
    probe->problem = base->left_out.cause ? base->left_out : base->events.items->missing;
    if (!probe->problem.cause && target_is_task(&base->target))
        attach_check_or_explain(&base->target, &probe->identity, NULL, &probe->problem);
    probe->target_gone = probe->problem.cause == CAUSE_NO_TARGET && probe->identity.known;
    return probe->problem.cause || probe->paused
               ? 0
               : probe_program_open(&probe->plan, machine, now_ns, &probe->program, &probe->problem);
}

int probe_new(const ProbePlan *plan, const Probe *older, const Machine *machine, bool paused, Probe **ret) {
    Probe *probe = calloc(1, sizeof(*probe));
    if (!probe)
        return -ENOMEM;
    pthread_mutex_init(&probe->lock, NULL);
    probe->plan = *plan;
    probe->online = machine->topology.online;
    probe->paused = paused;
    probe->is_fresh = !older || !probe_plan_equal(&older->plan, plan);
    probe->totals = probe->is_fresh ? make_totals(plan) : totals_ref(older->totals);
    probe->bin_rows = calloc(plan->shape.bin_count + 1, sizeof(*probe->bin_rows));
    if (older && older->plan.base.target.task == plan->base.target.task)
        probe->identity = older->identity;

    int r = group_plan_copy(&probe->plan.base, &plan->base);
    if (r == 0)
        r = probe->totals && probe->bin_rows ? open_program(probe, machine) : -ENOMEM;
    *ret = r < 0 ? probe_free(probe) : probe;
    return r;
}

Probe *probe_free(Probe *probe) {
    if (probe) {
        probe_program_free(probe->program);
        totals_unref(probe->totals);
        group_plan_clear(&probe->plan.base);
        pthread_mutex_destroy(&probe->lock);
        free(probe->bin_rows);
        free(probe);
    }
    return NULL;
}

/* A value keeps its key from one program to the next. Past the limit it is "other", whose key is the first. */
static int32_t key_of_value(const Probe *probe, size_t bin) {
    const ProbeValue *value = probe_program_value(probe->program, bin);
    const FieldAccess *field = &probe->plan.shape.field;
    Dict *names = &probe->totals->row_names;
    char text[PROBE_VALUE_BYTES];
    if (field_is_text(field))
        TEXT_FORMAT(text, "%.*s", PROBE_VALUE_BYTES - 1, value->text);
    else
        TEXT_FORMAT(text, field->is_signed ? "%" PRId64 : "%" PRIu64, (uint64_t)value->number);
    text_make_printable(text);
    if (streq(text, PROBE_OTHER_VALUES))
        return 1;

    DICT_FOREACH(RowName, name, *names)
        if (name->path && streq(name->path, text))
            return (int32_t)name->id;
    RowName *name =
        names->count + 1 < probe->plan.shape.bin_count ? dict_get(names, &(uint64_t){names->count + 2}) : NULL;
    return name && (name->path = strdup(text)) ? (int32_t)name->id : 1;
}

/* 0 when memory runs out. */
static size_t row_of_bin(const Probe *probe, size_t bin) {
    Totals *totals = probe->totals;
    if (probe->bin_rows[bin])
        return probe->bin_rows[bin];
    bool is_value = probe->plan.shape.breakdown == BREAKDOWN_VALUES && bin > 0;
    RowKey key = {PLACE_HOST, is_value ? key_of_value(probe, bin) : (int32_t)bin + 1};
    ssize_t row = totals_find_row(totals, key);
    return probe->bin_rows[bin] = (uint32_t)MAX(row, 0);
}

static void add_counts(const Probe *probe) {
    ProbeProgram *program = probe->program;
    /* Against the order in which the program counts, so that no part is ever more than its whole. */
    for (size_t bin = 0; bin < probe->plan.shape.bin_count; bin++) {
        uint64_t count = probe_program_take(program, PROBE_WORD_COUNT + bin);
        size_t row = count > 0 ? row_of_bin(probe, bin) : 0;
        if (row > 0)
            cell_add(&totals_cells(probe->totals, row, PLANE_NOW)[COLUMN_KEPT], &(Cell){.count = count, .reads = 1});
    }
    Cell *cells = totals_cells(probe->totals, 0, PLANE_NOW);
    cells[COLUMN_SUM].count += probe_program_take(program, WORD_SUM_LOW);
    cells[COLUMN_SUM].count += (uint128)probe_program_take(program, WORD_SUM_HIGH) << 32;
    cells[COLUMN_KEPT].count += probe_program_take(program, WORD_KEPT);
    cells[COLUMN_HITS].count += probe_program_take(program, WORD_HITS);
}

static void read_locked(Probe *probe, int64_t now_ns) {
    if (probe->read_at == 0 || now_ns <= probe->read_at)
        return;
    uint64_t span_ns = (uint64_t)(now_ns - probe->read_at);
    probe->read_at = now_ns;

    LOCKED(&probe->totals->lock);
    if (probe->program)
        add_counts(probe);
    for (size_t column = 0; column < probe->totals->column_count; column++)
        cell_add(&totals_cells(probe->totals, 0, PLANE_NOW)[column],
                 &(Cell){.enabled_ns = span_ns, .running_ns = probe->program ? span_ns : 0});
}

void probe_read(Probe *probe, int64_t now_ns) {
    LOCKED(&probe->lock);
    read_locked(probe, now_ns);
}

static void arm(const Probe *probe, bool on) {
    if (probe && probe->program)
        __atomic_store_n(&probe_program_common(probe->program)->is_armed, on, __ATOMIC_SEQ_CST);
}

void probe_stop(Probe *probe) {
    LOCKED(&probe->lock);
    arm(probe, false);
    read_locked(probe, MAX(descriptor_clock_ns(), probe->read_at + 1));
    probe->read_at = 0;
}

void probe_start(Probe *probe, Probe *older) {
    arm(older, false);
    if (probe->program && !probe->is_fresh && older && older->program)
        probe_program_common(probe->program)->matches = probe_program_common(older->program)->matches;
    arm(probe, true);
    if (older)
        probe_stop(older);
    bool is_due =
        probe->program || (!probe->is_fresh && !probe->target_gone) || (probe->paused && !probe->problem.cause);
    probe->read_at = is_due && !probe->plan.base.left_out.cause ? descriptor_clock_ns() : 0;
}

bool probe_check_task(Probe *probe) {
    if (!probe->identity.known || probe->target_gone)
        return false;
    return probe->target_gone =
               attach_check(&probe->plan.base.target, &probe->identity, NULL, &probe->problem) == -ESRCH;
}

GroupStatus probe_describe(const Probe *probe) {
    GroupStatus status = {
        .totals = totals_ref(probe->totals), .problem = probe->problem, .target = probe->plan.base.target};
    status.target.cpus = probe->online;
    status.state = state_of_section(&probe->plan.base, probe->target_gone, probe->program, &probe->problem);
    return status;
}
