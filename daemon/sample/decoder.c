#include "sample/decoder.h"

#include "common/shortage.h"
#include "sample/accesses.h"
#include "sample/branches.h"
#include "sample/sideband.h"
#include "sample/stacks.h"

/* The last value of a counter that samples read. */
typedef struct Reading {
    uint64_t id, tid;
    uint64_t value;
} Reading;

void decoder_init(Decoder *decoder, Pool *pool, Slice *slice) {
    *decoder = (Decoder){
        .pool = pool,
        .slice = slice,
        .tasks = tasks_make(),
        .readings = DICT_OF(Reading, value),
        .cgroup_ids = DICT_OF(CgroupId, path),
    };
}

void decoder_clear(Decoder *decoder) {
    decoder_settle(decoder);
    tasks_clear(&decoder->tasks);
    free(TAKE(decoder->known_stacks));
    free(TAKE(decoder->known_branches));
    free(TAKE(decoder->contended_lines));
    dict_clear(&decoder->readings);
    DICT_FOREACH(CgroupId, row, decoder->cgroup_ids)
        cgroup_unref(row->path);
    dict_clear(&decoder->cgroup_ids);
}

Tally *decoder_tally(Decoder *decoder, Track *track) {
    if (!track->is_unsettled) {
        track->is_unsettled = true;
        track->next_unsettled = decoder->unsettled;
        decoder->unsettled = track_ref(track);
    }
    return &track->unsettled;
}

void decoder_settle(Decoder *decoder) {
    for (Track *track; (track = decoder->unsettled);) {
        decoder->unsettled = track->next_unsettled;
        (void)INSIST(tallies_add(&decoder->slice->tallies, track, &track->unsettled));
        pthread_mutex_lock(&track->lock);
        tally_add(&track->lifetime, &track->unsettled);
        sums_add(&track->details, &track->unsettled_details, sizeof(Details));
        pthread_mutex_unlock(&track->lock);
        track->unsettled_details = (Details){0};
        track->unsettled = (Tally){0};
        track->is_unsettled = false;
        track_unref(track);
    }
}

static int find_actor(Scene *scene, const Sample *sample, Track *track) {
    Decoder *decoder = scene->decoder;
    Thread *thread = scene->thread;
    Dict *actors = &decoder->pool->actors;
    const CgroupId *sampled = sample->cgroup ? dict_find(&decoder->cgroup_ids, &sample->cgroup) : NULL;

    Actor actor = {.track = track};
    if (!decoder->omits.tasks) {
        actor = (Actor){track, sampled ? sampled->path : scene->process->cgroup, sample->pid, sample->tid, "", ""};
        memcpy(actor.process, scene->process->name[0] ? scene->process->name : thread->name, TASK_NAME_SIZE);
        memcpy(actor.thread, thread->name[0] ? thread->name : actor.process, TASK_NAME_SIZE);
    }
    if (thread->actor >= actors->count || memcmp(dict_at(actors, thread->actor), &actor, sizeof(actor)) != 0) {
        const Actor *found = actors->count < ACTOR_LIMIT ? actors_get(actors, &actor) : NULL;
        if (!found)
            return -ENOMEM;
        thread->actor = dict_index(actors, found);
    }
    scene->who = who_make(thread->actor, decoder->omits.cpus ? WHO_NO_CPU : sample->cpu, 0);
    return 0;
}

static int add_stack(const Scene *scene, const Sample *sample, uint64_t period) {
    Location leaf = location_of(scene, sample->mode, sample->ip);
    int64_t callers = stack_of_callers(scene, sample);
    StackRow *row = callers < 0 ? NULL
                                : dict_get(&scene->decoder->slice->ledgers[LEDGER_STACKS],
                                           &(StackRow){.who = scene->who | (uint64_t)callers, .leaf = leaf});
    if (!row)
        return -ENOMEM;
    row->period += period;
    row->samples++;
    return 0;
}

static int add_sample(Scene *scene, const Sample *sample, Track *track, uint64_t period) {
    Decoder *decoder = scene->decoder;
    int r = find_actor(scene, sample, track);
    if (r < 0 || (decoder_keeps(decoder, LEDGER_STACKS) && (r = add_stack(scene, sample, period)) < 0))
        return r;

    Tally *tally = decoder_tally(decoder, track);
    tally->period += period;
    tally->samples++;
    return 0;
}

/* A sample that reads a group stands for one of each member, with the counter's increase as its period. */
static int add_readings(Scene *scene, const Stream *stream, const Sample *sample) {
    Decoder *decoder = scene->decoder;
    int r = 0;
    for (size_t i = 0; r == 0 && i < sample->reading_count; i++) {
        const uint64_t *words = sample->readings + i * sample->reading_words, id = words[sample->reading_id_index];
        const StreamId *member = dict_find(decoder->stream_ids, &id);
        if (!member)
            continue;
        Reading *last =
            dict_get(&decoder->readings, &(Reading){.id = id, .tid = stream->attr.inherit ? (uint32_t)sample->tid : 0});
        if (!last)
            return -ENOMEM;
        uint64_t earlier = last->value;
        last->value = words[0];
        if (words[0] > earlier)
            r = add_sample(scene, sample, member->stream->track, words[0] - earlier);
    }
    return r;
}

static bool wants_describing(const Scene *scene, const Sample *sample) {
    Process *process = scene->process;
    int64_t now_ns = scene->decoder->now_ns;
    /* A mapping made on a CPU that is not watched has no record. */
    if (now_ns >= process->maps_due_ns && sample->mode == PERF_RECORD_MISC_USER &&
        !space_find(process->space, sample->ip))
        process->described = false;
    /* No record tells of mremap() or munmap(), and data is moved about much. */
    if (now_ns >= process->maps_due_ns && sample->address > 0)
        process->described = false;
    return process->pid > 0 &&
           (now_ns >= process->cgroup_due_ns || (!process->described && now_ns >= process->maps_due_ns) ||
            (!scene->thread->name[0] && !scene->thread->asked_for_name));
}

static int take_sample(Decoder *decoder, const Stream *stream, const Record *record) {
    Sample sample;
    if (!stream->track || !sample_parse(stream, record, &sample))
        return -EBADMSG;
    Scene scene = {.decoder = decoder,
                   .process = tasks_process(&decoder->tasks, sample.pid),
                   .thread = tasks_thread(&decoder->tasks, sample.pid, sample.tid)};
    int r = scene.process && scene.thread ? 0 : -ENOMEM;
    bool has_accesses = attr_has_accesses(&stream->attr);
    if (has_accesses && decoder->inspector && !decoder->wants_data_maps) {
        decoder->wants_data_maps = true;
        tasks_distrust(&decoder->tasks);
    }
    if (r == 0 && decoder->inspector && wants_describing(&scene, &sample))
        decoder->inspector->describe_task(decoder, scene.process, scene.thread);

    uint64_t chain[CHAIN_WORDS_MAX];
    if (sample.branch_count > 0 && stream->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        branches_make_chain(&sample, chain);
    if (r == 0)
        r = sample.reading_count > 0 && decoder->stream_ids ? add_readings(&scene, stream, &sample)
                                                            : add_sample(&scene, &sample, stream->track, sample.period);
    if (r == 0 && has_accesses && (sample.reading_count == 0 || (r = find_actor(&scene, &sample, stream->track)) == 0))
        r = accesses_add(&scene, stream, &sample);
    if (r == 0 && sample.branch_count > 0 && decoder_keeps(decoder, LEDGER_BRANCHES) &&
        (r = find_actor(&scene, &sample, stream->track)) == 0)
        r = branches_add(&scene, stream, &sample, stream->track);
    if (r < 0)
        decoder_tally(decoder, stream->track)->lost++;
    return r;
}

int decoder_take(Decoder *decoder, const Entry *entry) {
    const Record *record = &entry->record;
    decoder->records++;
    return record->type == PERF_RECORD_SAMPLE ? take_sample(decoder, entry->stream, record)
                                              : sideband_take(decoder, entry->stream, record);
}
