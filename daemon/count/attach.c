/* New threads inherit the events of the thread that makes them. One that is made while the events are being opened may
 * or may not have inherited them, and the kernel does not tell. So an attempt stands only when, after it, every living
 * thread is one that was opened. */
#include "count/attach.h"

#include "common/clock.h"
#include "kernel/descriptor.h"

#define ATTACH_PATIENCE_NS NS_PER_SECOND
#define LISTING_ATTEMPTS 100

/* Short-lived threads leave by themselves, which is cheaper than opening everything again. */
#define SETTLING_CHECKS 8

static void thread_list_clear(ThreadList *threads) {
    VECTOR_CLEAR(*threads);
}

int attach_check(const Target *target, TaskIdentity *identity, ThreadList *threads, Problem *problem) {
    bool is_process = target->kind == TARGET_PROCESS;
    Task task;
    int r = -EAGAIN;
    for (int attempt = 0; r == -EAGAIN && attempt < LISTING_ATTEMPTS; attempt++)
        r = kernel_describe_task(target->task, &task, is_process ? threads : NULL);
    if (r < 0 && r != -ESRCH)
        return r;

    if (r < 0 || (is_process ? task.process_exited : task.exited) ||
        (identity->known && task.start_time != identity->start_time)) {
        problem_set(problem, CAUSE_NO_TARGET, "give the id of a running task, or remove the group",
                    identity->known ? "%s %d has exited" : "there is no %s %d", is_process ? "process" : "thread",
                    target->task);
        return -ESRCH;
    }
    if (is_process && task.process != target->task) {
        problem_set(problem, CAUSE_NO_TARGET, "use Thread= for that thread, or Process= with the id of its process",
                    "%d is a thread of process %d", target->task, task.process);
        return -ESRCH;
    }
    *identity = (TaskIdentity){
        .known = true, .start_time = task.start_time, .cpu_ticks = is_process ? task.process_ticks : task.thread_ticks};
    if (threads && !is_process) {
        threads->count = 0;
        return VECTOR_PUSH(*threads, target->task) ? 0 : -ENOMEM;
    }
    return 0;
}

int attach_check_or_explain(const Target *target, TaskIdentity *identity, ThreadList *threads, Problem *problem) {
    int r = attach_check(target, identity, threads, problem);
    if (r < 0 && r != -ESRCH)
        problem_set(problem, CAUSE_ERROR, "see the daemon's log", "the task cannot be described: %s", strerror(-r));
    return r;
}

static bool is_subset(const ThreadList *some, const ThreadList *all) {
    size_t at = 0;
    VECTOR_FOREACH(tid, *some) {
        while (at < all->count && all->items[at] < *tid)
            at++;
        if (at == all->count || all->items[at] != *tid)
            return false;
    }
    return true;
}

/* Takes the events that fail on any thread out of the set. Gives -EAGAIN if others have them open. */
static int open_threads(Opening *opening, const Placements *placements, const ThreadList *threads, EventSet *events,
                        CounterList *counters) {
    size_t count = 0, most = threads->count * placements->count;
    CLEANUP(freep) Order *orders = calloc(most + 1, sizeof(*orders));
    if (!orders || !VECTOR_RESERVE(*counters, most))
        return -ENOMEM;
    VECTOR_FOREACH(tid, *threads)
        VECTOR_FOREACH(placement, *placements)
            orders[count++] = (Order){.placement = placement, .events = placement->events & *events, .tid = *tid};

    int r = opening_run(opening, orders, count);
    EventSet opened = 0;
    for (size_t i = 0; i < count; i++) {
        Counter *counter = orders[i].counter;
        if (!counter)
            continue;
        counters->items[counters->count++] = counter;
        opened |= counter->open;
        *events &= ~(orders[i].events & ~counter->open);
        /* Before the threads are listed again: one that inherits a disabled group can miss its enabling. */
        if (counter->member_count > 0)
            (void)descriptor_enable(counter->members[0].fd);
    }
    return r < 0 ? r : opened & ~*events ? -EAGAIN : 0;
}

static int settle(const Target *target, TaskIdentity *identity, const ThreadList *opened, Problem *problem) {
    CLEANUP(thread_list_clear) ThreadList living = {0};
    for (int check = 0; check < SETTLING_CHECKS; check++) {
        int r = attach_check(target, identity, &living, problem);
        if (r < 0 || is_subset(&living, opened))
            return r;
    }
    return -EAGAIN;
}

int attach_threads(const Target *target, TaskIdentity *identity, AttachSteps steps, Problem *problem) {
    CLEANUP(thread_list_clear) ThreadList threads = {0};
    int64_t deadline = descriptor_clock_ns() + ATTACH_PATIENCE_NS;

    for (;;) {
        int r = attach_check(target, identity, &threads, problem);
        if (r == 0)
            r = steps.open(steps.userdata, &threads);
        if (r == 0)
            r = settle(target, identity, &threads, problem);
        if (r >= 0)
            return 0;

        steps.discard(steps.userdata);
        if (r != -EAGAIN)
            return r;
        if (descriptor_clock_ns() >= deadline) {
            problem_set(problem, CAUSE_BUSY, "wait for the next try, or count single threads with Thread=",
                        "process %d makes threads faster than they can be attached", target->task);
            return -EBUSY;
        }
    }
}

typedef struct Attempt {
    Opening *opening;
    const Placements *placements;
    EventSet events;
    size_t descriptors_used;
    CounterList *counters, *anchor;
} Attempt;

static int open_counters(void *userdata, const ThreadList *threads) {
    Attempt *attempt = userdata;
    attempt->events = opening_afford(attempt->opening, attempt->placements, attempt->events, threads->count,
                                     attempt->descriptors_used);
    int r = open_threads(attempt->opening, attempt->placements, threads, &attempt->events, attempt->counters);
    return r < 0 ? r : !attempt->events;
}

/* Closes an attempt but for one counter. While that is open, closing the others' tracepoints is quick. */
static void discard_counters(void *userdata) {
    const Attempt *attempt = userdata;
    CounterList *counters = attempt->counters;
    if (attempt->anchor->count == 0 && counters->count > 0 && VECTOR_PUSH(*attempt->anchor, counters->items[0]))
        counters->items[0] = NULL;
    counter_list_clear(counters);
}

int attach_open(Opening *opening, const Placements *placements, EventSet events, size_t descriptors_used,
                TaskIdentity *identity, CounterList *counters, Problem *problem) {
    CLEANUP(counter_list_clear) CounterList anchor = {0};
    Attempt attempt = {opening, placements, events, descriptors_used, counters, &anchor};
    return attach_threads(&opening->plan->target, identity, (AttachSteps){open_counters, discard_counters, &attempt},
                          problem);
}
