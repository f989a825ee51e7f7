#include "store/families.h"

#include "common/text.h"

static Cell read_cell(Totals *totals, size_t row, size_t column) {
    LOCKED(&totals->lock);
    return totals_cells(totals, row, PLANE_NOW)[column];
}

static Cell read_feed(const GroupStatusList *groups, const Feed *feed) {
    return feed->group == FEED_NONE ? (Cell){0} : read_cell(groups->items[feed->group].totals, feed->row, feed->column);
}

static FamilyFeeds *find_family(const Families *families, const char *name) {
    VECTOR_FOREACH(family, *families)
        if (streq(family->family.name, name))
            return family;
    return NULL;
}

static int compare_feeds(const void *a, const void *b) {
    const Feed *left = a, *right = b;
    int order = row_key_compare(&left->key, &right->key);
    return order != 0 ? order : (left->group > right->group) - (left->group < right->group);
}

/* Lists every cell that could feed each family. */
static int add_candidates(Families *families, Totals *totals, size_t group) {
    for (size_t column = 0; column < totals->column_count; column++) {
        const EventLabel *label = &totals->labels[column];
        FamilyFeeds fresh = {.level = label->level, .for_task = totals->kind != TARGET_CPUS};
        family_of(label, target_family_prefix(totals->kind), &fresh.family);
        TEXT_COPY(fresh.event, label->canonical);
        if (!find_family(families, fresh.family.name) && !VECTOR_PUSH(*families, fresh))
            return -ENOMEM;

        /* Only this thread adds rows. */
        FamilyFeeds *family = find_family(families, fresh.family.name);
        for (size_t row = 0; row < totals->keys.count; row++)
            if (!VECTOR_PUSH(family->feeds,
                             (Feed){.key = totals->keys.items[row], .group = group, .row = row, .column = column}))
                return -ENOMEM;
    }
    return 0;
}

static bool same_source(const GroupStatusList *groups, const Feed *feed, const GroupStatusList *other_groups,
                        const Feed *other) {
    return other && feed->group != FEED_NONE && other->group != FEED_NONE &&
           groups->items[feed->group].totals == other_groups->items[other->group].totals;
}

/* A live feed stays. Otherwise the first group that counts here takes over. */
static Feed choose_feed(const Feed *candidates, size_t count, const GroupStatusList *groups, const Feed *earlier,
                        const GroupStatusList *earlier_groups, bool level) {
    Feed best = candidates[0];
    int best_score = -1;
    for (size_t i = 0; i < count && candidates[i].group != FEED_NONE; i++) {
        int score = (read_feed(groups, &candidates[i]).flags == CELL_LIVE) * 2 +
                    same_source(groups, &candidates[i], earlier_groups, earlier);
        if (score > best_score) {
            best = candidates[i];
            best_score = score;
        }
    }

    if (same_source(groups, &best, earlier_groups, earlier))
        best.offset = earlier->offset;
    else if (earlier) {
        Cell shown = read_feed(earlier_groups, earlier), own = read_feed(groups, &best);
        cell_add(&shown, &earlier->offset);
        best.offset = cell_since(&shown, &own, false);
        best.offset.count = level ? 0 : best.offset.count;
        best.offset.flags = best.group == FEED_NONE ? CELL_BLIND : 0;
    }
    return best;
}

static int choose_feeds(FamilyFeeds *family, const GroupStatusList *groups, const FamilyFeeds *earlier,
                        const GroupStatusList *earlier_groups) {
    const Feed *old = earlier ? earlier->feeds.items : NULL;
    size_t old_count = earlier ? earlier->feeds.count : 0, old_at = 0, kept = 0;

    /* A row that nobody counts any longer still holds up the sums. */
    for (size_t i = 0; i < old_count; i++)
        if (!VECTOR_PUSH(family->feeds, (Feed){.key = old[i].key, .group = FEED_NONE}))
            return -ENOMEM;
    Feed *feeds = family->feeds.items;
    if (family->feeds.count > 1)
        qsort(feeds, family->feeds.count, sizeof(Feed), compare_feeds);

    for (size_t first = 0, end = 0; first < family->feeds.count; first = end) {
        while (end < family->feeds.count && row_key_compare(&feeds[first].key, &feeds[end].key) == 0)
            end++;
        bool known = old_at < old_count && row_key_compare(&old[old_at].key, &feeds[first].key) == 0;
        feeds[kept++] = choose_feed(feeds + first, end - first, groups, known ? &old[old_at++] : NULL, earlier_groups,
                                    family->level);
    }
    family->feeds.count = kept;
    return 0;
}

int families_make(Families *families, const GroupStatusList *groups, const Families *earlier,
                  const GroupStatusList *earlier_groups) {
    for (size_t i = 0; i < groups->count; i++)
        if (groups->items[i].totals->published && groups->items[i].totals->kind < TARGET_CGROUPS &&
            add_candidates(families, groups->items[i].totals, i) < 0)
            return -ENOMEM;
    VECTOR_FOREACH(family, *families)
        if (!family->for_task &&
            choose_feeds(family, groups, find_family(earlier, family->family.name), earlier_groups) < 0)
            return -ENOMEM;
    return 0;
}

void families_clear(Families *families) {
    VECTOR_FOREACH(family, *families)
        VECTOR_CLEAR(family->feeds);
    VECTOR_CLEAR(*families);
}
