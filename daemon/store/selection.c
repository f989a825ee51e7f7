#include "store/selection.h"

#include "common/cgroup_path.h"
#include "common/parse.h"
#include "common/text.h"

enum {
    VERDICT_OPEN,
    VERDICT_IN,
    VERDICT_OUT
};

bool selection_has_track(const Selection *selection, const Track *track) {
    const char *rest = text_after(track->event, selection->event);
    return (track->published || selection->sees_all) &&
           (!selection->sampler[0] || streq(selection->sampler, track->sampler)) &&
           (!selection->event[0] ||
            (rest && (rest[0] == '\0' || (rest[0] == ':' && !rest[1 + strspn(rest + 1, "ukhpPGHS")]))));
}

/* perf records loads and stores, and each kind of core, as events of their own. */
bool selection_joins(const Selection *selection, const Track *chosen, const Track *other) {
    return track_same_names(chosen, other) ||
           (selection->joins_accesses && !chosen->sampler[0] && chosen->fields & other->fields & PERF_SAMPLE_DATA_SRC &&
            (other->min_latency == 0 || other->min_latency == chosen->min_latency));
}

/* The kernel keeps the first 15 bytes of a name. */
static bool is_task(const char *wanted, int32_t id, const char *name) {
    uint64_t number;
    return !wanted[0] || (parse_number(wanted, &number) == 0 ? number == (uint64_t)id
                                                             : strncmp(wanted, name, TASK_NAME_SIZE - 1) == 0);
}

static bool is_unit(const char *wanted, const char *unit) {
    const char *rest = text_after(unit, wanted);
    return !wanted[0] || (rest && (!rest[0] || streq(rest, ".service")));
}

bool selection_has_actor(const Selection *selection, const Actor *actor) {
    if (!is_task(selection->process, actor->pid, actor->process) ||
        !is_task(selection->thread, actor->tid, actor->thread) || (selection->without_idle && actor->pid == 0))
        return false;
    if (!selection_filters_cgroups(selection))
        return true;
    if (!actor->cgroup)
        return false;
    CgroupNames names;
    cgroup_path_names(actor->cgroup->text, &names);
    return is_unit(selection->unit, names.unit) && (!selection->pod[0] || streq(selection->pod, names.pod_uid)) &&
           cgroup_path_within(actor->cgroup->text, selection->cgroup);
}

bool selection_filters_cgroups(const Selection *selection) {
    return selection->unit[0] || selection->pod[0] || selection->cgroup[0];
}

bool selection_filters_cpus(const Selection *selection) {
    return cpu_mask_next(&selection->cpus, 0) >= 0;
}

bool selection_filters(const Selection *selection) {
    return selection->process[0] || selection->thread[0] || selection_filters_cgroups(selection) ||
           selection->without_idle || selection_filters_cpus(selection);
}

int selection_survey(Archive *archive, const Selection *selection, Range range, Range *served, Dict *tallies) {
    bool any = false;
    int64_t nearest_ns = MIN(MAX(range.from_ns, archive_slice(archive, 0)->start_ns), archive->open.end_ns);
    *served = (Range){nearest_ns, nearest_ns};
    ARCHIVE_FOREACH(slice, archive) {
        if (!slice_overlaps(slice, range))
            continue;
        *served = (Range){any ? served->from_ns : slice->start_ns, slice->end_ns};
        any = true;
        DICT_FOREACH(TallyRow, row, slice->tallies)
            if (selection_has_track(selection, row->track) && tallies_add(tallies, row->track, &row->tally) < 0)
                return -ENOMEM;
    }
    return 0;
}

int selection_walk(Archive *archive, const Selection *selection, Range range, const Track *track, Ledger ledger,
                   RowVisitor visit, void *userdata) {
    const Dict *actors = &archive->pool.actors;
    CLEANUP(freep) uint8_t *verdicts = calloc(actors->count + 1, sizeof(*verdicts));
    bool by_cpu = selection_filters_cpus(selection);
    int r = verdicts ? 0 : -ENOMEM;

    ARCHIVE_FOREACH(slice, archive) {
        const Dict *rows = &slice->ledgers[ledger];
        for (size_t i = 0; r == 0 && slice_overlaps(slice, range) && i < rows->count; i++) {
            const uint64_t *row = dict_at(rows, i);
            uint32_t index = who_actor(row[0]), cpu = who_cpu(row[0]);
            if (verdicts[index] == VERDICT_OPEN) {
                const Actor *actor = dict_at(actors, index);
                bool in = selection_has_track(selection, actor->track) &&
                          (!track || selection_joins(selection, track, actor->track));
                verdicts[index] = in && selection_has_actor(selection, actor) ? VERDICT_IN : VERDICT_OUT;
            }
            if (verdicts[index] == VERDICT_IN &&
                (!by_cpu || (cpu < CPU_LIMIT && cpu_mask_has(&selection->cpus, (int)cpu))))
                r = visit(userdata, row);
        }
    }
    return r;
}
