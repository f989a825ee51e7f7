/* Weights added up by function, file, task or unit. */
#pragma once

#include "export/analysis.h"

typedef struct Weights {
    uint64_t self, total;
    uint64_t self_samples, total_samples;
} Weights;

typedef struct Rank {
    Digest key;
    char *name;         /* empty where it is not known */
    Image *image;       /* of a function or a file; a reference */
    int64_t id;         /* of a process or a thread */
    bool is_named;      /* a function by its symbol */
    Weights weights[2]; /* in the window, and in the one that it is compared with */
    uint64_t counted_for;
} Rank;

typedef Dict Ranking;

Ranking ranking_make(void);
void ranking_clear(Ranking *ranking);

/* The index of the rank that a site or an actor belongs to, or a negative errno. */
int64_t ranking_of_site(Ranking *ranking, const Site *site, Subject subject);
int64_t ranking_of_actor(Ranking *ranking, const Actor *actor, Subject subject);

/* Adds an extract of stacks to weights[window]. */
int ranking_add(Ranking *ranking, const Extract *extract, Subject subject, size_t window);

/* Highest first. No rank can be added afterwards. */
void ranking_sort(Ranking *ranking, double (*score)(const Rank *rank, const void *userdata), const void *userdata);

/* A new object that says what is ranked. */
json_t *rank_describe(const Rank *rank, Subject subject);
