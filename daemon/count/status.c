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
