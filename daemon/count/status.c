#include "count/status.h"

const char *state_name(State state) {
    static const char *const names[] = {
        [STATE_COUNTING] = "counting", [STATE_PARTIAL] = "partial",   [STATE_STARVED] = "starved",
        [STATE_PAUSED] = "paused",     [STATE_EXITED] = "exited",     [STATE_FAILED] = "failed",
        [STATE_INVALID] = "invalid",   [STATE_DISABLED] = "disabled",
    };
    return names[state];
}

void group_status_list_clear(GroupStatusList *list) {
    VECTOR_FOREACH(status, *list) {
        totals_unref(status->totals);
        free(status->events);
    }
    VECTOR_CLEAR(*list);
}

State state_of_section(const GroupPlan *plan, bool target_gone, bool is_open, const Problem *problem) {
    if (plan->left_out.cause)
        return plan->faulty ? STATE_INVALID : STATE_DISABLED;
    return target_gone ? STATE_EXITED : is_open ? STATE_COUNTING : problem->cause ? STATE_FAILED : STATE_PAUSED;
}
