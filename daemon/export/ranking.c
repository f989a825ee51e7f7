#include "export/ranking.h"

#include "common/cgroup_path.h"
#include "common/text.h"

typedef struct Scoring {
    double (*score)(const Rank *rank, const void *userdata);
    const void *userdata;
} Scoring;

Ranking ranking_make(void) {
    return DICT_OF(Rank, name);
}

void ranking_clear(Ranking *ranking) {
    DICT_FOREACH(Rank, rank, *ranking) {
        free(rank->name);
        image_unref(rank->image);
    }
    dict_clear(ranking);
}

static Rank *find_rank(Ranking *ranking, const char *name, uint64_t qualifier) {
    Digest key = digest_of_text(name, qualifier);
    Rank *rank = dict_get(ranking, &key);
    if (rank && !rank->name && (rank->name = strdup(name)))
        text_make_printable(rank->name);
    return rank && rank->name ? rank : NULL;
}

/* By names, so that a function stays one through upgrades and in every container. */
int64_t ranking_of_site(Ranking *ranking, const Site *site, Subject subject) {
    CLEANUP(buffer_clear) Buffer label = {0};
    const char *path = site->image->shown_path, *name = subject == SUBJECT_FILE ? "" : site->function;
    if (!name) {
        site_add_label(site, &label);
        name = buffer_text(&label);
    }
    Rank *rank = name ? find_rank(ranking, name, hash_bytes(path, strlen(path), 0)) : NULL;
    if (!rank)
        return -ENOMEM;
    if (!rank->image)
        rank->image = image_ref(site->image);
    rank->is_named = site->function;
    return dict_index(ranking, rank);
}

int64_t ranking_of_actor(Ranking *ranking, const Actor *actor, Subject subject) {
    const char *path = actor->cgroup ? actor->cgroup->text : "";
    CgroupNames names;
    cgroup_path_names(path, &names);
    const char *const texts[] = {[SUBJECT_PROCESS] = actor->process,
                                 [SUBJECT_THREAD] = actor->thread,
                                 [SUBJECT_UNIT] = names.unit,
                                 [SUBJECT_POD] = names.pod_uid,
                                 [SUBJECT_CGROUP] = path};
    int32_t id = subject == SUBJECT_PROCESS ? actor->pid : subject == SUBJECT_THREAD ? actor->tid : 0;
    Rank *rank = find_rank(ranking, texts[subject], (uint64_t)id);
    if (!rank)
        return -ENOMEM;
    rank->id = id;
    return dict_index(ranking, rank);
}

/* Recursion counts once. */
static void add_to_total(Rank *rank, size_t window, const StackRow *row) {
    if (rank->counted_for != (uintptr_t)row) {
        rank->counted_for = (uintptr_t)row;
        rank->weights[window].total += row->period;
        rank->weights[window].total_samples += row->samples;
    }
}

int ranking_add(Ranking *ranking, const Extract *extract, Subject subject, size_t window) {
    bool by_site = subject <= SUBJECT_FILE;
    size_t count = by_site ? extract->sites.count : extract->actors.count;
    CLEANUP(freep) uint32_t *indexes = calloc(count + 1, sizeof(*indexes));
    if (!indexes)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        int64_t index = by_site ? ranking_of_site(ranking, extract_site(extract, i), subject)
                                : ranking_of_actor(ranking, dict_at(&extract->actors, i), subject);
        if (index < 0)
            return (int)index;
        indexes[i] = (uint32_t)index;
    }

    Rank *ranks = (Rank *)ranking->rows;
    DICT_FOREACH(Rank, rank, *ranking)
        rank->counted_for = 0;
    DICT_FOREACH(StackRow, row, extract->rows) {
        Rank *own = &ranks[indexes[by_site ? row->leaf : who_actor(row->who)]];
        own->weights[window].self += row->period;
        own->weights[window].self_samples += row->samples;
        add_to_total(own, window, row);
        for (uint32_t at = by_site ? who_detail(row->who) : 0; at > 0; at = extract->nodes.items[at].caller)
            add_to_total(&ranks[indexes[extract->nodes.items[at].site]], window, row);
    }
    return 0;
}

static int compare_ranks(const void *a, const void *b, void *userdata) {
    const Scoring *scoring = userdata;
    const Rank *left = a, *right = b;
    double difference = scoring->score(right, scoring->userdata) - scoring->score(left, scoring->userdata);
    if (difference == 0)
        difference = (double)right->weights[0].total - (double)left->weights[0].total;
    return difference != 0 ? (difference > 0) - (difference < 0) : strcmp(left->name, right->name);
}

void ranking_sort(Ranking *ranking, double (*score)(const Rank *rank, const void *userdata), const void *userdata) {
    dict_seal(ranking);
    if (ranking->count > 0)
        qsort_r(ranking->rows, ranking->count, sizeof(Rank), compare_ranks, &(Scoring){score, userdata});
}

json_t *rank_describe(const Rank *rank, Subject subject) {
    json_t *object = json_object();
    if (subject != SUBJECT_FILE)
        json_put(&object, subject_names[subject],
                 json_string(rank->name[0]               ? rank->name
                             : subject <= SUBJECT_THREAD ? "[unknown]"
                                                         : "[none]"));
    if (rank->image)
        json_put(&object, "file", json_string(rank->image->shown_path));
    if (subject == SUBJECT_PROCESS || subject == SUBJECT_THREAD)
        json_put(&object, subject == SUBJECT_PROCESS ? "pid" : "tid", json_integer(rank->id));
    return object;
}
