#include "sample/stacks.h"

#define KNOWN_STACK_COUNT 32768
#define DEPTH_LIMIT 1024

/* Most samples have callers that an earlier one had, and then one hash finds their stack. */
typedef struct KnownStack {
    uint64_t hash;
    uint64_t stack;
} KnownStack;

static Location kernel_location(Decoder *decoder, uint64_t address) {
    const Mapping *mapping = space_find(decoder->tasks.kernel, address);
    if (!mapping && decoder->inspector && decoder->now_ns >= decoder->kernel_due_ns) {
        decoder->inspector->describe_kernel(decoder);
        mapping = space_find(decoder->tasks.kernel, address);
    }
    return mapping ? location_make(mapping->image, address - mapping->start + mapping->offset)
                   : location_make(UNKNOWN_KERNEL_IMAGE, 0);
}

Location location_of(const Scene *scene, unsigned mode, uint64_t address) {
    Decoder *decoder = scene->decoder;
    if (mode == PERF_RECORD_MISC_KERNEL)
        return kernel_location(decoder, address);
    if (mode != PERF_RECORD_MISC_USER)
        return location_make(mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN ? UNKNOWN_USER_IMAGE : UNKNOWN_GUEST_IMAGE, 0);

    Mapping *mapping = space_find(scene->process->space, address);
    if (!mapping)
        return location_make(UNKNOWN_USER_IMAGE, 0);
    if (decoder->inspector && decoder->now_ns >= mapping->open_due_ns)
        decoder->inspector->open_mapping(decoder, scene->process, (int32_t)scene->thread->tid, mapping);
    return location_make(mapping->image, address - mapping->start + mapping->offset);
}

uint64_t scene_version(const Scene *scene) {
    const Space *user = scene->process->space, *kernel = scene->decoder->tasks.kernel;
    return (user ? user->version : 0) * UINT64_C(0x9e3779b97f4a7c15) +
           (kernel ? kernel->version : 0) * UINT64_C(0xc2b2ae3d27d4eb4f) + scene->decoder->pool->generation;
}

static unsigned mode_of_mark(uint64_t mark) {
    return mark == (uint64_t)PERF_CONTEXT_KERNEL ? PERF_RECORD_MISC_KERNEL
           : mark == (uint64_t)PERF_CONTEXT_USER ? PERF_RECORD_MISC_USER
                                                 : PERF_RECORD_MISC_GUEST_KERNEL;
}

static bool is_mark(uint64_t word) {
    return word >= (uint64_t)PERF_CONTEXT_MAX;
}

static KnownStack *slot_of(const Decoder *decoder, uint64_t hash) {
    return &decoder->known_stacks[hash % KNOWN_STACK_COUNT];
}

/* Other processes have the same stacks at other addresses, so they are remembered by their locations too. */
static int64_t find_stack(const Decoder *decoder, const Location *locations, size_t count) {
    uint64_t hash = hash_bytes(locations, count * sizeof(*locations), ~decoder->pool->generation), stack = 0;
    KnownStack *known = slot_of(decoder, hash);
    if (known->hash == hash)
        return (int64_t)known->stack;

    Dict *stacks = &decoder->pool->stacks;
    while (count > 0) {
        const StackNode *node =
            stacks->count < STACK_LIMIT ? dict_get(stacks, &(StackNode){locations[--count], stack}) : NULL;
        if (!node)
            return -ENOMEM;
        stack = dict_index(stacks, node) + 1;
    }
    *known = (KnownStack){hash, stack};
    return (int64_t)stack;
}

static int64_t build_stack(const Scene *scene, const uint64_t *chain, size_t depth, unsigned mode, bool after_leaf) {
    Location locations[DEPTH_LIMIT];
    size_t count = 0;
    /* The first address of each context is where it was interrupted. The others are where calls return. */
    for (size_t i = 0, returns = after_leaf; i < depth && count < DEPTH_LIMIT; i++) {
        if (is_mark(chain[i])) {
            mode = mode_of_mark(chain[i]);
            returns = false;
            continue;
        }
        Location location = location_of(scene, mode, chain[i]);
        /* Past an address in no mapping, the chain of frame pointers has left the stack. A null one is its end. */
        bool is_lost = location_image(location) == UNKNOWN_USER_IMAGE;
        if (!is_lost || chain[i] != 0)
            locations[count++] = location | (returns && !is_lost ? LOCATION_RETURNS : 0);
        if (is_lost)
            break;
        returns = true;
    }

    return find_stack(scene->decoder, locations, count);
}

int64_t stack_of_callers(const Scene *scene, const Sample *sample) {
    Decoder *decoder = scene->decoder;
    const uint64_t *chain = sample->chain;
    /* A chain begins with the sample's own address, unless that context was left out of it. */
    bool marked = sample->depth > 0 && is_mark(chain[0]), has_leaf = !marked || mode_of_mark(chain[0]) == sample->mode;
    size_t skipped = has_leaf ? 1 + (size_t)marked : 0;
    if (sample->depth <= skipped)
        return 0;
    if (!decoder->known_stacks && !(decoder->known_stacks = calloc(KNOWN_STACK_COUNT, sizeof(KnownStack))))
        return -ENOMEM;

    uint64_t hash =
        hash_bytes(chain + skipped, (sample->depth - skipped) * sizeof(uint64_t), scene_version(scene)) + sample->mode;
    KnownStack *known = slot_of(decoder, hash);
    if (known->hash == hash)
        return (int64_t)known->stack;
    int64_t stack = build_stack(scene, chain + skipped, sample->depth - skipped, sample->mode, has_leaf);
    if (stack >= 0)
        *known = (KnownStack){hash, (uint64_t)stack};
    return stack;
}
