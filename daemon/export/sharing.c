#include "export/sharing.h"

#define CLEAR_MAJORITY 4 /* to one */

/* Two are enough to tell whether there is one besides any given thread. */
typedef struct Writers {
    size_t count;
    int32_t tids[2];
} Writers;

static bool has_other_than(const Writers *writers, int32_t tid) {
    return writers->count > 1 || (writers->count == 1 && writers->tids[0] != tid);
}

static void add_writer(Writers *writers, int32_t tid) {
    if (writers->count == 0 || (writers->count == 1 && writers->tids[0] != tid))
        writers->tids[writers->count++] = tid;
}

Sharing sharing_judge(const Extract *extract, const LineRow *rows, size_t count) {
    Writers of_line = {0}, of_byte[LINE_BYTES] = {0};
    for (const LineRow *row = rows; row < rows + count; row++) {
        MemoryAccess access = {.word = who_detail(row->who)};
        if (access_writes(access)) {
            add_writer(&of_line, extract_actor(extract, row->who)->tid);
            add_writer(&of_byte[access.byte], extract_actor(extract, row->who)->tid);
        }
    }

    uint64_t false_hitm = 0, true_hitm = 0;
    for (const LineRow *row = rows; row < rows + count; row++) {
        MemoryAccess access = {.word = who_detail(row->who)};
        int32_t tid = extract_actor(extract, row->who)->tid;
        if (access.is_hitm && has_other_than(&of_line, tid))
            *(has_other_than(&of_byte[access.byte], tid) ? &true_hitm : &false_hitm) += row->samples;
    }

    if (false_hitm + true_hitm == 0)
        return (Sharing){"unknown", "no store by another thread was sampled; Memory=both samples stores", 0, 0};
    if (false_hitm >= CLEAR_MAJORITY * true_hitm)
        return (Sharing){"false_sharing",
                         "other threads write the line, but not the offsets that the waiting threads load", false_hitm,
                         true_hitm};
    if (true_hitm >= CLEAR_MAJORITY * false_hitm)
        return (Sharing){"true_sharing", "other threads write the very offsets that the waiting threads load",
                         false_hitm, true_hitm};
    return (Sharing){"mixed", "other threads write some of the offsets that the waiting threads load", false_hitm,
                     true_hitm};
}
