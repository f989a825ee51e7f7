/* A copy of one track's selected rows of one ledger, so that naming them holds nobody up. */
#pragma once

#include "store/selection.h"

/* A location, with its name. */
typedef struct Site {
    Location location;
    Image *image;
    const char *function; /* or NULL; lasts until the resolver next learns anything */
    uint64_t inside;      /* from the function's start */
} Site;

typedef struct ExtractNode {
    uint32_t site, caller;
} ExtractNode;

/* Rows and stacks have the extract's own indexes: of sites in place of locations, of its actors, and of its nodes.
 * Rows are not merged, so a key comes once for each slice that has it. */
typedef struct Extract {
    Range served;
    Track *track;                       /* NULL if none has samples */
    Tally tally;                        /* of the whole track, unfiltered */
    uint64_t samples;                   /* the selected ones */
    uint64_t dropped_hitm;              /* the most that a cache line may lack */
    uint64_t weight, estimated;         /* of the rows; of those that stand for others */
    char earlier_event[EVENT_TEXT_MAX]; /* one that the sampler also had in the window */
    Dict rows, sites, actors;
    VECTOR(ExtractNode) nodes; /* by a stack's number; a caller comes before its callees */
} Extract;

int extract_make(Extract *extract, Archive *archive, const Selection *selection, Range range, Ledger ledger);

/* The same without rows, under the archive's lock. */
int extract_survey(Extract *extract, Archive *archive, const Selection *selection, Range range, Ledger ledger);

/* Gives the sites their functions. */
int extract_resolve(Extract *extract, Resolver *resolver);
void extract_clear(Extract *extract);

static inline const Site *extract_site(const Extract *extract, uint64_t index) {
    return dict_at(&extract->sites, index);
}

static inline const Actor *extract_actor(const Extract *extract, uint64_t who) {
    return dict_at(&extract->actors, who_actor(who));
}

static inline uint64_t site_offset(const Site *site) {
    return site->location & LOCATION_OFFSET_MASK;
}

/* The offset by which a location is named: a call may be the last thing in its function. */
static inline uint64_t location_naming_offset(Location location) {
    uint64_t offset = location & LOCATION_OFFSET_MASK;
    return offset - (location & LOCATION_RETURNS && offset > 0);
}

/* Whether an offset in the image may be shown. One in anonymous memory is as good as the address. */
bool site_shows_offset(const Site *site);

/* The function's name, or else the file's with the offset. */
void site_add_label(const Site *site, Buffer *out);
