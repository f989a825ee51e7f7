#include "export/stacks_about.h"

#include "common/text.h"

/* The kernel's default for how much of a stack it records. */
#define RECORDED_DEPTH 127

typedef struct Root {
    uint32_t site, depth, user_depth;
} Root;

static bool is_in_kernel(const Site *site) {
    uint32_t image = location_image(site->location);
    return site->image->key.kind >= IMAGE_KERNEL || image == UNKNOWN_KERNEL_IMAGE || image == UNKNOWN_GUEST_IMAGE;
}

/* The C library starts threads from functions that its symbols may not name, and has no frame pointers itself. */
static bool starts_threads(const Site *site) {
    static const char *const names[] = {"_start",
                                        "main",
                                        "__libc_start_main",
                                        "__libc_start_call_main",
                                        "libc_start_main_stage2",
                                        "start_thread",
                                        "thread_start",
                                        "start",
                                        "clone",
                                        "__clone",
                                        "clone3",
                                        "__clone3",
                                        "runtime.goexit",
                                        "runtime.goexit.abi0",
                                        "runtime.mstart",
                                        "_dl_start_user"};
    if (site->function)
        return text_lookup(names, ELEMENTS(names), site->function) >= 0;
    const char *file = site->image->name;
    return text_after(file, "libc.") || text_after(file, "libc-") || text_after(file, "libpthread") ||
           text_after(file, "ld-");
}

static Root extend(const Extract *extract, Root root, uint32_t site) {
    return (Root){root.depth > 0 ? root.site : site, root.depth + 1,
                  root.user_depth + !is_in_kernel(extract_site(extract, site))};
}

static json_t *share_ended_early(const Extract *extract) {
    CLEANUP(freep) Root *roots = calloc(extract->nodes.count, sizeof(*roots));
    CLEANUP(freep) bool *is_start = calloc(extract->sites.count + 1, sizeof(*is_start));
    if (!roots || !is_start)
        return NULL;
    for (size_t i = 0; i < extract->sites.count; i++)
        is_start[i] = starts_threads(extract_site(extract, i));
    for (size_t i = 1; i < extract->nodes.count; i++)
        roots[i] = extend(extract, roots[extract->nodes.items[i].caller], extract->nodes.items[i].site);

    uint64_t early = 0;
    DICT_FOREACH(StackRow, row, extract->rows) {
        Root root = extend(extract, roots[who_detail(row->who)], (uint32_t)row->leaf);
        bool is_whole =
            root.user_depth == 0 || root.depth >= RECORDED_DEPTH || (root.user_depth > 1 && is_start[root.site]);
        early += is_whole ? 0 : row->period;
    }
    return json_percent((double)early, (double)extract->weight);
}

json_t *stacks_about(const Inquiry *inquiry, const Extract *extract) {
    json_t *about = inquiry_about(inquiry, extract);
    uint64_t samples = 0;
    DICT_FOREACH(StackRow, row, extract->rows)
        samples += row->samples;
    /* Thinning keeps the period exact, but not the count. */
    json_put(&about, "samples",
             json_count(selection_filters(&inquiry->query->selection) ? samples : extract->tally.samples));
    json_put(&about, "period", json_count(extract->weight));
    if (extract->track && extract->track->has_stacks)
        json_put(&about, "stacks_ended_early_pct", share_ended_early(extract));
    return about;
}
