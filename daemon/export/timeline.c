#include "export/timeline.h"

#include "export/json_parts.h"

typedef struct Step {
    Range range;
    uint64_t samples, period;
} Step;

typedef VECTOR(Step) Steps;

static int add_row(void *userdata, const uint64_t *words) {
    Step *step = userdata;
    step->samples += ((const StackRow *)words)->samples;
    step->period += ((const StackRow *)words)->period;
    return 0;
}

static int list_steps(const Inquiry *inquiry, Extract *extract, Steps *steps) {
    Archive *archive = inquiry->archive;
    const Query *query = inquiry->query;
    LOCKED(&archive->lock);
    int r = extract_survey(extract, archive, &query->selection, query->range, LEDGER_STACKS);
    ARCHIVE_FOREACH(slice, archive) {
        Step step = {.range = {slice->start_ns, slice->end_ns}};
        if (r < 0 || !extract->track || !slice_overlaps(slice, query->range) || slice->end_ns <= slice->start_ns)
            continue;
        DICT_FOREACH(TallyRow, row, slice->tallies)
            step = row->track == extract->track ? (Step){step.range, row->tally.samples, row->tally.period} : step;
        if (step.samples == 0) /* it may have been paused */
            continue;
        if (selection_filters(&query->selection)) {
            step.samples = step.period = 0;
            r = selection_walk(archive, &query->selection, step.range, extract->track, LEDGER_STACKS, add_row, &step);
        }
        r = VECTOR_PUSH(*steps, step) ? r : -ENOMEM;
    }
    return r;
}

int analyse_timeline(const Inquiry *inquiry) {
    CLEANUP(extract_clear) Extract extract = {0};
    Steps steps = {0};
    int r = list_steps(inquiry, &extract, &steps);
    json_auto_t *slices = json_array();
    VECTOR_FOREACH(step, steps)
        json_push(&slices, json_pack("{so so so so}", "start", json_seconds(step->range.from_ns), "end",
                                     json_seconds(step->range.to_ns), "samples", json_count(step->samples), "period",
                                     json_count(step->period)));
    VECTOR_CLEAR(steps);
    if (r == 0 && !extract.track)
        r = inquiry_check_names(inquiry);
    if (r < 0)
        return r;
    json_t *document = inquiry_about(inquiry, &extract);
    json_object_del(document, "estimated_pct");
    json_put(&document, "slices", TAKE(slices));
    return inquiry_answer(inquiry, document);
}
