#include "count/opening.h"

#include "count/diagnose.h"
#include "kernel/descriptor.h"

/* Hardware events go first, so that one of them leads, and Intel's slots before those. Gives the number of requests. */
static size_t write_requests(const GroupPlan *plan, const Order *order, OpenRequest *requests, uint8_t *columns) {
    EventSet software = group_plan_of_kind(plan, PMU_SOFTWARE), slots = 0;
    EVENT_SET_FOREACH(column, order->events)
        slots |= plan->events.items[column].is_slots ? BIT(column) : 0;
    const EventSet passes[] = {slots, order->events & ~software & ~slots, order->events & software};
    size_t count = 0;
    for (size_t pass = 0; pass < ELEMENTS(passes); pass++)
        EVENT_SET_FOREACH(column, passes[pass]) {
            requests[count] = (OpenRequest){placement_attr(order->placement, plan, column), order->tid,
                                            order->placement->cpu, count == 0};
            requests[count].attr.disabled = 1;
            requests[count].attr.pinned = plan->pinned;
            columns[count++] = (uint8_t)column;
        }
    return count;
}

static void diagnose_once(Opening *opening, size_t column, int code, const OpenRequest *request) {
    if (!(opening->diagnosed & BIT(column)))
        diagnose_open(&opening->problems[column], code, request, &opening->plan->events.items[column],
                      opening->machine);
    opening->diagnosed |= BIT(column);
}

/* An open checks a group against an empty PMU only. Pinned, it gets its counters at once or reads as empty. A trial
 * runs on the opening thread, where it cannot push another task's pinned events aside. */
static size_t write_trial(const GroupPlan *plan, const Placement *placement, EventSet events, OpenRequest *requests,
                          uint8_t *columns) {
    size_t count = write_requests(plan, &(Order){.placement = placement, .events = events}, requests, columns);
    for (size_t i = 0; i < count; i++) {
        requests[i].cpu = -1;
        requests[i].attr.pinned = 1;
        requests[i].attr.disabled = requests[i].attr.inherit = requests[i].attr.inherit_thread = 0;
    }
    return count;
}

/* Whether all that opened got counters. */
static bool run_trial(const OpenRequest *requests, size_t count, int *results) {
    bool runs = true;
    kernel_open_events(requests, count, results);
    for (size_t i = count; i-- > 0;) {
        uint64_t reading[3 + GROUP_EVENT_LIMIT];
        if (results[i] < 0)
            continue;
        runs = runs && descriptor_read(results[i], reading, sizeof(reading)) != 0;
        descriptor_close(results[i]);
    }
    return runs;
}

/* Takes the events that do not open out of the set, and tells whether the others run. */
static bool runs_in_trial(Opening *opening, const Placement *placement, EventSet *events) {
    OpenRequest requests[GROUP_EVENT_LIMIT];
    uint8_t columns[GROUP_EVENT_LIMIT];
    int results[GROUP_EVENT_LIMIT];
    size_t count = write_trial(opening->plan, placement, *events, requests, columns);
    bool runs = run_trial(requests, count, results);

    /* Any other failure is left to the real open, whose target decides what it means. */
    for (size_t i = 0; i < count; i++)
        if (results[i] == -EINVAL || results[i] == -ENOENT) {
            diagnose_once(opening, columns[i], results[i], &requests[i]);
            *events &= ~BIT(columns[i]);
        }
    return runs;
}

bool opening_fit_together(const GroupPlan *const *plans, const EventSet *events, size_t count) {
    OpenRequest requests[GROUP_EVENT_LIMIT];
    uint8_t columns[GROUP_EVENT_LIMIT];
    int results[GROUP_EVENT_LIMIT];
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (total + bit_count(events[i]) > GROUP_EVENT_LIMIT) /* no PMU has so many counters */
            return false;
        total += write_trial(plans[i], &(Placement){0}, events[i], requests + total, columns + total);
    }
    return run_trial(requests, total, results);
}

EventSet opening_fit(Opening *opening, const Placement *placement) {
    EventSet hardware = placement->events & group_plan_of_kind(opening->plan, PMU_CORE), fitting = hardware;
    /* A pinned group reports for itself, and would hold the counters against its own trial. */
    if (hardware && !opening->plan->pinned && !runs_in_trial(opening, placement, &fitting)) {
        EventSet candidates = fitting;
        fitting = 0;
        EVENT_SET_FOREACH(column, candidates) {
            EventSet more = fitting | BIT(column);
            if (runs_in_trial(opening, placement, &more))
                fitting = more;
            else
                diagnose_never_runs(&opening->problems[column]);
        }
    }
    return (placement->events & ~hardware) | fitting;
}

EventSet opening_afford(Opening *opening, const Placements *placements, EventSet events, size_t copies, size_t used) {
    size_t needed = placements_descriptors(placements, events) * copies;
    size_t allowance = descriptor_allowance(used + needed), room = allowance > used ? allowance - used : 0;
    while (placements_descriptors(placements, events) * copies > room) {
        int last = 63 - __builtin_clzll(events);
        events &= ~BIT(last);
        diagnose_descriptor_limit(&opening->problems[last], needed, room);
    }
    return events;
}

static void collect(Opening *opening, Order *order, const OpenRequest *requests, const uint8_t *columns,
                    const int *results) {
    bool gone = false;
    size_t count = bit_count(order->events);
    for (size_t i = 0; i < count; i++) {
        const Event *event = &opening->plan->events.items[columns[i]];
        if (results[i] >= 0) {
            counter_add_member(order->counter, columns[i], results[i], event->attr.type == PERF_TYPE_TRACEPOINT);
            order->counter->timer_only |= strcasecmp(event->label.unit, "Joules") == 0 || streq(event->pmu, "power");
        } else if (results[i] == -ESRCH)
            gone = true;
        else
            diagnose_once(opening, columns[i], results[i], &requests[i]);
    }
    if (gone)
        order->counter = counter_free(order->counter);
}

int opening_run(Opening *opening, Order *orders, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        const Placement *placement = orders[i].placement;
        ssize_t row = totals_row(opening->totals, (RowKey){placement->place, opening->plan->target.task});
        orders[i].counter =
            row < 0 ? NULL : counter_new(opening->totals, (size_t)row, placement->cpu, placement->events);
        if (!orders[i].counter)
            return -ENOMEM;
        total += bit_count(orders[i].events);
    }
    if (total == 0)
        return 0;

    CLEANUP(freep) OpenRequest *requests = calloc(total, sizeof(*requests));
    CLEANUP(freep) uint8_t *columns = calloc(total, sizeof(*columns));
    CLEANUP(freep) int *results = calloc(total, sizeof(*results));
    if (!requests || !columns || !results)
        return -ENOMEM;

    for (size_t i = 0, at = 0; i < count; i++)
        at += write_requests(opening->plan, &orders[i], requests + at, columns + at);
    kernel_open_events(requests, total, results);
    for (size_t i = 0, at = 0; i < count; at += bit_count(orders[i++].events))
        collect(opening, &orders[i], requests + at, columns + at, results + at);
    return 0;
}

void counter_list_clear(CounterList *counters) {
    VECTOR_FOREACH(counter, *counters)
        counter_free(*counter);
    VECTOR_CLEAR(*counters);
}
