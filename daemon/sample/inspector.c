#include "sample/inspector.h"

#include <signal.h>

#include "common/clock.h"
#include "common/errand.h"
#include "common/maps.h"
#include "common/text.h"
#include "symbol/kallsyms.h"

#define ANCESTOR_LIMIT 8
#define KTHREADD_PID 2
#define MAPS_PERIOD_NS (10 * NS_PER_SECOND)
#define CGROUP_PERIOD_MAX_NS (30 * NS_PER_SECOND)
#define OPEN_PERIOD_NS NS_PER_MINUTE
#define OPEN_RETRY_NS (10 * NS_PER_SECOND)
#define SOON_NS (200 * NS_PER_MS)
#define KALLSYMS_PATIENCE_NS (10 * NS_PER_SECOND)
#define PROGRAM_SIZE_MAX ((uint64_t)64 << 10)

const Sources live_sources = {
    .symfs = "",
    .open_path = sources_open_path,
    .open_mapped = kernel_open_mapped,
    .open_kallsyms = kernel_open_kallsyms,
};

/* Spares a call to the opener for the many tasks that are over before their samples are read. */
static bool exists(int64_t tid) {
    return kill((pid_t)tid, 0) == 0 || errno != ESRCH;
}

static char *read_part(int64_t tid, TaskPart part, Buffer *text) {
    return tid > 0 && exists(tid) && kernel_read_task((pid_t)tid, part, text) == 0 ? buffer_text(text) : NULL;
}

static void read_name(int64_t tid, char name[static TASK_NAME_SIZE]) {
    CLEANUP(buffer_clear) Buffer text = {0};
    if (read_part(tid, TASK_NAME, &text) && text.size > 0) {
        text.data[text.size - 1] = '\0';
        task_name_set(name, text.data);
    }
}

static Process *parent_of(Decoder *decoder, const Process *process) {
    return process->parent > 0 ? dict_find(&decoder->tasks.processes, &(int64_t){process->parent}) : NULL;
}

/* Through the thread, since a process whose leader has exited shows none. */
static bool read_maps(Decoder *decoder, Process *process, int64_t tid) {
    CLEANUP(buffer_clear) Buffer text = {0};
    process->maps_due_ns = decoder->now_ns + MAPS_PERIOD_NS;
    if (!read_part(tid, TASK_MAPS, &text) && !read_part(process->pid, TASK_MAPS, &text))
        return false;

    MapsLine line;
    for (char *rest = text.data; maps_next(&rest, &line);)
        if (line.executable || decoder->wants_data_maps)
            (void)process_map(process, &decoder->pool->images,
                              &(MappingNews){line.start,
                                             line.end,
                                             line.offset,
                                             {.device = line.device, .inode = line.inode},
                                             line.executable,
                                             line.path,
                                             line.shared});
    /* A zombie has none either, but a kernel thread has no parent but the kernel's. */
    if (text.size == 0 && process->parent > KTHREADD_PID)
        return false;
    read_name(process->pid, process->name);
    process->described = true;
    return true;
}

/* One that has gone without an exec had the mappings and the name of its parent. */
static void describe_process(Decoder *decoder, Process *process, int64_t tid) {
    Process *source = process;
    for (int step = 0; source && !source->described && !read_maps(decoder, source, step ? source->pid : tid); step++)
        source = step < ANCESTOR_LIMIT ? parent_of(decoder, source) : NULL;
    if (source && source != process) {
        process_inherit(process, source);
        if (!process->name[0])
            task_name_set(process->name, source->name);
    }
}

/* The unified hierarchy's line, or where there is none, that of systemd's own. */
static const char *pick_cgroup(char *text) {
    const char *path = NULL, *found;
    for (char *line; (line = strsep(&text, "\n"));)
        if ((found = text_after(line, "0::")))
            return found;
        else if ((found = strstr(line, ":name=systemd:")))
            path = found + strlen(":name=systemd:");
    return path;
}

static void read_cgroup(Decoder *decoder, Process *process) {
    CLEANUP(buffer_clear) Buffer text = {0};
    process->cgroup_period_ns = MIN(MAX(process->cgroup_period_ns * 2, NS_PER_SECOND / 4), CGROUP_PERIOD_MAX_NS);
    process->cgroup_due_ns = decoder->now_ns + process->cgroup_period_ns;
    const char *path = read_part(process->pid, TASK_CGROUP, &text) ? pick_cgroup(text.data) : NULL;
    if (path && !text_ends_with(path, " (deleted)")) {
        cgroup_unref(process->cgroup);
        process->cgroup = pool_cgroup(decoder->pool, path);
    }
}

/* One that has gone is taken to have stayed in its parent's cgroup, unless that is init, which moves its children. */
static void find_cgroup(Decoder *decoder, Process *process) {
    read_cgroup(decoder, process);
    Process *ancestor = process;
    for (int step = 0;
         !process->cgroup && step < ANCESTOR_LIMIT && ancestor->parent > 1 && (ancestor = parent_of(decoder, ancestor));
         step++) {
        if (decoder->now_ns >= ancestor->cgroup_due_ns)
            read_cgroup(decoder, ancestor);
        process->cgroup = cgroup_ref(ancestor->cgroup);
    }
}

static void describe_task(Decoder *decoder, Process *process, Thread *thread) {
    if (!process->described && decoder->now_ns >= process->maps_due_ns)
        describe_process(decoder, process, thread->tid);
    if (!thread->name[0] && !thread->asked_for_name) {
        thread->asked_for_name = true;
        read_name(thread->tid, thread->name);
    }
    if (decoder->now_ns >= process->cgroup_due_ns)
        find_cgroup(decoder, process);
}

static int read_kallsyms(void *kallsyms) {
    return kallsyms_read(kallsyms, &live_sources, "", KALLSYMS_WHOLE);
}

static void free_kallsyms(void *kallsyms) {
    kallsyms_clear(kallsyms);
    free(kallsyms);
}

typedef struct Extent {
    const char *module;
    uint64_t start, last;
} Extent;

static void map_module(Decoder *decoder, const Extent *extent) {
    uint64_t page = (uint64_t)getpagesize();
    MappingNews news = {extent->start & -page, (extent->last + 2 * page) & -page,
                        .key.build_id = kallsyms_build_id(extent->module), .path = extent->module};
    const Mapping *next = space_find(decoder->tasks.kernel, news.end - 1);
    news.end = next && next->start > extent->last ? next->start : news.end;
    (void)tasks_map_kernel(&decoder->tasks, &decoder->pool->images, &news);
}

/* kallsyms gives no sizes, so a program reaches to the next one. */
static void map_program(Decoder *decoder, const KernelSymbol *symbol) {
    Mapping mapping = {.start = symbol->address, .end = symbol->address + PROGRAM_SIZE_MAX};
    const Space *space = decoder->tasks.kernel;
    for (size_t i = 0; space && i < space->mappings.count; i++)
        if (space->mappings.items[i].start > mapping.start)
            mapping.end = MIN(mapping.end, space->mappings.items[i].start);
    mapping.image = images_get(&decoder->pool->images, &(ImageKey){.kind = IMAGE_BPF}, symbol->name);
    (void)space_map(&decoder->tasks.kernel, mapping);
}

static void map_kernel(Decoder *decoder, const Kallsyms *kallsyms) {
    uint64_t text_start = 0;
    Extent extent = {.module = ""};
    KernelSymbol symbol;
    for (size_t position = 0; kallsyms_next(kallsyms, &position, &symbol);) {
        if (extent.module[0] && !streq(symbol.module, extent.module)) {
            map_module(decoder, &extent);
            extent.module = "";
        }
        if (streq(symbol.module, "bpf") || text_after(symbol.module, "__builtin__"))
            map_program(decoder, &symbol);
        else if (symbol.module[0])
            extent = extent.module[0]
                         ? (Extent){symbol.module, MIN(extent.start, symbol.address), MAX(extent.last, symbol.address)}
                         : (Extent){symbol.module, symbol.address, symbol.address};
        else if (streq(symbol.name, "_stext"))
            text_start = symbol.address;
        else if (streq(symbol.name, "_etext") || streq(symbol.name, "_einittext")) /* the first CPU idles in that */
            (void)tasks_map_kernel(&decoder->tasks, &decoder->pool->images,
                                   &(MappingNews){text_start, symbol.address, .path = KERNEL_NAME "_stext"});
    }
    if (extent.module[0])
        map_module(decoder, &extent);
}

/* On a thread of its own, whose time does not count against a sampler's budget. */
static void describe_kernel(Decoder *decoder) {
    decoder->kernel_period_ns = MIN(MAX(decoder->kernel_period_ns * 4, NS_PER_MINUTE), NS_PER_DAY);
    decoder->kernel_due_ns = decoder->now_ns + decoder->kernel_period_ns;
    Kallsyms *kallsyms = calloc(1, sizeof(*kallsyms));
    int r = kallsyms ? errand_run((Errand){read_kallsyms, free_kallsyms, kallsyms, 0, KALLSYMS_PATIENCE_NS}) : -ETIME;
    if (r == 0) {
        decoder->tasks.kernel = space_unref(decoder->tasks.kernel);
        map_kernel(decoder, kallsyms);
    }
    if (r != -ETIME)
        free_kallsyms(kallsyms);
}

static void keep_open(Image *image, Binary *binary, int64_t now_ns) {
    CLEANUP(binary_unrefp) Binary *replaced = binary_ref(binary);
    LOCKED(&image->lock);
    SWAP(image->binary, replaced);
    image->used_ns = now_ns;
}

static int open_image(Image *image, const Process *process, int32_t tid, const Mapping *mapping, Binary **ret) {
    Lead lead;
    image_make_lead(image, &lead);
    lead.mapping.tid = exists(tid) ? tid : exists(process->pid) ? (int32_t)process->pid : 0;
    lead.mapping.start = mapping->start;
    lead.mapping.end = mapping->end;
    return binary_count() < OPEN_BINARY_LIMIT ? binary_open(&lead, &live_sources, ret) : -EMFILE;
}

static void open_mapping(Decoder *decoder, const Process *process, int32_t tid, Mapping *mapping) {
    Images *images = &decoder->pool->images;
    Image *image = images->list.items[mapping->image];
    bool is_jit = image->key.kind == IMAGE_JIT;
    mapping->open_due_ns = decoder->now_ns + OPEN_PERIOD_NS;
    if (image->key.kind != IMAGE_FILE && !is_jit)
        return;

    CLEANUP(binary_unrefp) Binary *binary = image_binary(image);
    if (binary && (is_jit ? binary_is_unlinked(binary) : binary_is_overwritten(binary)))
        binary = binary_unref(binary);
    int r = binary ? 0 : open_image(image, process, tid, mapping, &binary);
    if (r == -ENOEXEC && text_after(image->path, "/memfd:")) {
        process_make_jit(process, images, mapping);
        mapping->open_due_ns = 0;
        space_renew(process->space);
        return;
    }
    /* A JIT may write its map later or anew, and is asked less often the longer it has had none. */
    int64_t age_ns = clock_ns(CLOCK_REALTIME) - image->first_seen_ns;
    if (is_jit || r < 0)
        mapping->open_due_ns = decoder->now_ns + (r == 0 || r == -EMFILE ? SOON_NS
                                                  : is_jit               ? MIN(MAX(age_ns / 4, SOON_NS), OPEN_RETRY_NS)
                                                                         : OPEN_RETRY_NS);
    if (r < 0)
        return;
    if (!image_accept(image, binary)) {
        mapping->image = images_supersede(images, mapping->image);
        space_renew(process->space);
        image = images->list.items[mapping->image];
        if (image->key.kind != IMAGE_FILE || !image_accept(image, binary))
            return;
    }
    keep_open(image, binary, decoder->now_ns);
}

const Inspector live_inspector = {describe_task, describe_kernel, open_mapping};
