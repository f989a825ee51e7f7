#include "symbol/resolver.h"

#include "common/clock.h"
#include "common/errand.h"
#include "common/text.h"
#include "symbol/elf_symbols.h"
#include "symbol/jit_map.h"
#include "symbol/lines.h"

#define PATIENCE_NS (5 * NS_PER_SECOND)
#define SEARCH_PERIOD_NS (10 * NS_PER_SECOND)
#define KALLSYMS_LIFE_NS (5 * NS_PER_MINUTE)

typedef struct Job {
    Binary *binary;
    bool is_jit_map, for_lines;
    Addresses wanted;
    Symbols found;
} Job;

bool resolver_address(Image *image, uint64_t offset, uint64_t *ret) {
    *ret = image->key.base + offset;
    if (image->key.kind != IMAGE_FILE && image->key.kind != IMAGE_VDSO)
        return true;
    LOCKED(&image->lock);
    return image->facts && elf_facts_address(image->facts, offset, ret);
}

Segment resolver_first_code(Image *image) {
    LOCKED(&image->lock);
    for (size_t i = 0; image->key.kind == IMAGE_FILE && image->facts && i < image->facts->segment_count; i++)
        if (image->facts->segments[i].executable)
            return image->facts->segments[i];
    return (Segment){0};
}

const char *resolver_name(Image *image, uint64_t offset, uint64_t *ret_inside) {
    uint64_t address;
    *ret_inside = offset;
    if (image->key.kind == IMAGE_BPF)
        return image->path;
    const Symbol *symbol = resolver_address(image, offset, &address) ? symbols_find(&image->symbols, address) : NULL;
    if (symbol)
        *ret_inside = address - symbol->start;
    return symbol ? symbol->name : NULL;
}

static int list_unknown(Image *image, const Addresses *offsets, Addresses *unknown) {
    VECTOR_FOREACH(offset, *offsets) {
        uint64_t address;
        if (resolver_address(image, *offset, &address) && !symbols_find(&image->symbols, address) &&
            !VECTOR_PUSH(*unknown, address))
            return -ENOMEM;
    }
    addresses_sort_unique(unknown);
    return 0;
}

Binary *resolver_open(Resolver *resolver, Image *image) {
    Binary *binary = image_binary(image);
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    if (!binary && now >= image->next_search_ns) {
        Lead lead;
        image_make_lead(image, &lead);
        int r = binary_open(&lead, &resolver->sources, &binary);
        if (r < 0 || !image_accept(image, binary)) {
            binary = binary_unref(binary);
            image->next_search_ns = r == -ENOMEM ? now : now + SEARCH_PERIOD_NS;
        }
    }
    return binary;
}

static int run_job(void *userdata) {
    Job *job = userdata;
    if (job->is_jit_map)
        return jit_map_find(job->binary->fd, &job->wanted, &job->found);
    int r = job->for_lines ? lines_find(job->binary, &job->wanted, &job->found)
                           : elf_symbols_find(job->binary->fd, job->binary->debug_fd, &job->wanted, &job->found);
    return binary_is_intact(job->binary) ? r : -ESTALE;
}

static void job_free(void *userdata) {
    Job *job = userdata;
    binary_unref(job->binary);
    addresses_clear(&job->wanted);
    symbols_clear(&job->found);
    free(job);
}
DEFINE_CLEANUP(Job *, job_free)

static int learn_from_file(Resolver *resolver, Image *image, const Addresses *offsets) {
    CLEANUP(job_freep) Job *job = calloc(1, sizeof(*job));
    if (!job)
        return -ENOMEM;
    job->is_jit_map = image->key.kind == IMAGE_JIT;

    /* Without the file's segments no offset has an address. And a JIT map may name an address anew at any time. */
    uint64_t ignored;
    if (job->is_jit_map || !resolver_address(image, offsets->items[0], &ignored))
        job->binary = resolver_open(resolver, image);
    if (job->is_jit_map && job->binary) {
        symbols_clear(&image->symbols);
        image->symbol_bytes = 0;
    }
    int r = list_unknown(image, offsets, &job->wanted);
    if (r < 0 || job->wanted.count == 0 || (!job->binary && !(job->binary = resolver_open(resolver, image))))
        return r;

    r = errand_run((Errand){run_job, job_free, job, job->binary->device, PATIENCE_NS});
    image->is_overdue = r == -ETIME;
    if (r == -ETIME)
        job = NULL;
    if (r == 0)
        image->symbol_bytes += symbols_merge(&image->symbols, &job->found);
    return r == -ENOMEM ? r : 0;
}

int resolver_find_lines(Resolver *resolver, Image *image, const Addresses *offsets, Symbols *lines) {
    CLEANUP(job_freep) Job *job = calloc(1, sizeof(*job));
    if (!job || image->key.kind != IMAGE_FILE || !(job->binary = resolver_open(resolver, image)))
        return job ? 0 : -ENOMEM;
    job->for_lines = true;
    VECTOR_FOREACH(offset, *offsets) {
        uint64_t address;
        if (resolver_address(image, *offset, &address) && !VECTOR_PUSH(job->wanted, address))
            return -ENOMEM;
    }
    addresses_sort_unique(&job->wanted);
    int r = errand_run((Errand){run_job, job_free, job, job->binary->device, PATIENCE_NS});
    if (r == -ETIME)
        job = NULL;
    if (r == 0)
        SWAP(*lines, job->found);
    return r == -ENOMEM ? r : 0;
}

static int learn_from_kallsyms(Resolver *resolver, Image *image, const Addresses *offsets) {
    CLEANUP(addresses_clear) Addresses wanted = {0};
    CLEANUP(symbols_clear) Symbols found = {0};
    bool is_module = image->key.kind == IMAGE_MODULE;
    char module[NAME_MAX] = "";
    if (is_module)
        TEXT_FORMAT(module, "%.*s", (int)strlen(image->name) - 2, image->name + 1);
    int r = list_unknown(image, offsets, &wanted);
    if (r < 0 || wanted.count == 0)
        return r;

    BuildId running = kallsyms_build_id(module);
    if ((resolver->sources.recorded || image->key.build_id.size > 0) && !build_id_equal(&running, &image->key.build_id))
        return 0;
    Kallsyms *kallsyms = &resolver->kallsyms;
    uint64_t reach = is_module || !resolver->sources.recorded ? KALLSYMS_WHOLE : wanted.items[wanted.count - 1];
    if (kallsyms->packed.size == 0 || kallsyms->reach < reach ||
        (is_module && resolver->kallsyms_read_ns < image->first_seen_ns)) {
        resolver->kallsyms_read_ns = clock_ns(CLOCK_REALTIME);
        r = kallsyms_read(kallsyms, &resolver->sources, image->path, reach);
    }
    if (r == 0)
        r = kallsyms_find(kallsyms, module, image->path, &wanted, &found);
    if (r == 0)
        image->symbol_bytes += symbols_merge(&image->symbols, &found);
    return r == -ENOMEM ? r : 0;
}

static int learn(Resolver *resolver, Image *image, const Addresses *offsets) {
    switch (image->key.kind) {
    case IMAGE_FILE:
    case IMAGE_VDSO:
    case IMAGE_JIT:
        return learn_from_file(resolver, image, offsets);
    case IMAGE_KERNEL:
    case IMAGE_MODULE:
        return learn_from_kallsyms(resolver, image, offsets);
    default:
        return 0;
    }
}

int resolver_learn(Resolver *resolver, const Wishes *wishes) {
    int r = 0;
    /* Modules first, since the list that they need has the kernel's symbols too. */
    for (int modules = 1; modules >= 0; modules--)
        DICT_FOREACH(Wish, wish, *wishes)
            if (r == 0 && wish->offsets.count > 0 && (wish->image->key.kind == IMAGE_MODULE) == modules)
                r = learn(resolver, wish->image, &wish->offsets);
    return r;
}

Wishes wishes_make(void) {
    return DICT_OF(Wish, offsets);
}

int wishes_add(Wishes *wishes, Image *image, uint64_t offset) {
    size_t count = wishes->count;
    Wish *wish = dict_get(wishes, &image);
    if (wishes->count > count)
        image_ref(image);
    return wish && VECTOR_PUSH(wish->offsets, offset) ? 0 : -ENOMEM;
}

void wishes_clear(Wishes *wishes) {
    DICT_FOREACH(Wish, wish, *wishes) {
        image_unref(wish->image);
        addresses_clear(&wish->offsets);
    }
    dict_clear(wishes);
}

void resolver_trim(Resolver *resolver) {
    if (llabs(clock_ns(CLOCK_REALTIME) - resolver->kallsyms_read_ns) > KALLSYMS_LIFE_NS)
        kallsyms_clear(&resolver->kallsyms);
}

void resolver_clear(Resolver *resolver) {
    kallsyms_clear(&resolver->kallsyms);
}
