#include "sample/budget.h"

#include "common/clock.h"

#define BURST_NS (2 * NS_PER_SECOND)
#define CALM_NS (10 * NS_PER_SECOND)
#define MARGIN 1.25
#define SLOWDOWN_MAX 1e6

bool budget_charge(Budget *budget, double cost_ns, int64_t elapsed_ns, double allowed) {
    double earlier = budget->slowdown, load = cost_ns / (allowed * (double)MAX(elapsed_ns, 1));
    budget->overdraft_ns = MAX(budget->overdraft_ns + cost_ns - allowed * (double)elapsed_ns, 0);
    budget->calm_ns = load * 2 * MARGIN < 1 ? budget->calm_ns + elapsed_ns : 0;

    if (budget->overdraft_ns > allowed * BURST_NS) {
        budget->slowdown = MIN(budget->slowdown * MAX(load, 1) * MARGIN, SLOWDOWN_MAX);
        budget->overdraft_ns = 0;
    } else if (budget->calm_ns >= CALM_NS) {
        budget->slowdown = MAX(budget->slowdown * MIN(MAX(load * MARGIN, 0.1), 0.5), 1);
        budget->calm_ns = 0;
    }
    return budget->slowdown != earlier;
}
