/* The input is a configuration file, with its events, expressions and presets. It is planned for this machine's sysfs.
 */
#include "fuzzing.h"
#include "plan/plan.h"

static int find_no_tracepoint(const char *name, uint64_t *ret_id) {
    (void)name;
    *ret_id = 0;
    return -ENODEV;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Machine *machine;
    static const double counts[GROUP_EVENT_LIMIT] = {1, 2, 0, 1e19};
    CLEANUP(document_clear) Document document = {0};
    CLEANUP(settings_freep) Settings *settings = NULL;
    CLEANUP(plan_clear) Plan plan = {0};
    if ((!machine && machine_new("/sys", (Tracepoints){.find = find_no_tracepoint}, &machine) < 0) ||
        document_add_text(&document, "fuzz", (const char *)data, size) < 0 ||
        settings_new(&document, &(Host){0}, machine, &settings) < 0)
        abort();
    if (plan_make(&plan, settings, machine, (Strictness)(size % 2)) < 0)
        return 0;
    VECTOR_FOREACH(metric, plan.metrics->list) {
        double values[FORMULA_NODE_LIMIT];
        formula_evaluate(&metric->formula, &(FormulaInputs){.events = counts}, values);
        (void)formula_objection(&metric->formula, values);
    }
    return 0;
}
