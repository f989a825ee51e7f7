#include "export/folded.h"

#include "common/text.h"

typedef struct Label {
    Digest key;
    uint32_t start, size;
} Label;

/* Stacks by labels, since several sites are in one function. */
typedef struct Step {
    uint32_t label, outer; /* the index of the step before + 1 */
} Step;

typedef struct Line {
    uint64_t process;
    Step leaf;
    uint64_t weight;
} Line;

typedef struct Folder {
    Buffer texts;
    Dict labels, steps, lines;
    uint32_t *site_labels, *actor_labels, *node_steps;
} Folder;

static void folder_clear(Folder *folder) {
    buffer_clear(&folder->texts);
    dict_clear(&folder->labels);
    dict_clear(&folder->steps);
    dict_clear(&folder->lines);
    free(folder->site_labels);
    free(folder->actor_labels);
    free(folder->node_steps);
}

/* Takes the text from `start` to the end of the texts. */
static bool add_label(Folder *folder, size_t start, uint32_t *ret) {
    if (!buffer_text(&folder->texts))
        return false;
    char *text = folder->texts.data + start;
    for (char *mark = text; (mark = strchr(mark, ';'));)
        *mark = ':';
    if (text[0] == '#') /* readers would take the line for a comment */
        text[0] = '_';
    Digest key = digest_of_text(text, 0);
    size_t count = folder->labels.count;
    Label *label = dict_get(&folder->labels, &key);
    if (!label)
        return false;
    if (folder->labels.count > count)
        *label = (Label){key, (uint32_t)start, (uint32_t)(folder->texts.size - start)};
    else
        folder->texts.size = start;
    *ret = dict_index(&folder->labels, label);
    return true;
}

static Step step_of(const Folder *folder, uint64_t site, uint32_t caller) {
    return (Step){folder->site_labels[site], folder->node_steps[caller]};
}

static bool fold(Folder *folder, const Extract *extract, bool by_samples) {
    bool ok = folder->site_labels && folder->actor_labels && folder->node_steps;
    for (size_t i = 0; ok && i < extract->sites.count; i++) {
        size_t start = folder->texts.size;
        site_add_label(extract_site(extract, i), &folder->texts);
        ok = add_label(folder, start, &folder->site_labels[i]);
    }
    for (size_t i = 0; ok && i < extract->actors.count; i++) {
        char name[TASK_NAME_SIZE];
        size_t start = folder->texts.size;
        TEXT_COPY(name, ((const Actor *)dict_at(&extract->actors, i))->process);
        text_make_printable(name);
        buffer_add_text(&folder->texts, name[0] ? name : "[unknown]");
        ok = add_label(folder, start, &folder->actor_labels[i]);
    }
    for (size_t i = 1; ok && i < extract->nodes.count; i++) {
        Step key = step_of(folder, extract->nodes.items[i].site, extract->nodes.items[i].caller);
        const Step *step = dict_get(&folder->steps, &key);
        ok = step;
        folder->node_steps[i] = ok ? dict_index(&folder->steps, step) + 1 : 0;
    }
    if (!ok)
        return false;

    DICT_FOREACH(StackRow, row, extract->rows) {
        Line *line = dict_get(&folder->lines, &(Line){folder->actor_labels[who_actor(row->who)],
                                                      step_of(folder, row->leaf, who_detail(row->who)), 0});
        if (!line)
            return false;
        line->weight += by_samples ? row->samples : row->period;
    }
    return true;
}

static const Step *outer_of(const Folder *folder, const Step *step) {
    return step->outer ? dict_at(&folder->steps, step->outer - 1) : NULL;
}

/* From its end, since a step knows only the one before. */
static void write_line(const Folder *folder, const Line *line, Buffer *out) {
    const Label *labels = (const Label *)folder->labels.rows, *process = &labels[line->process];
    size_t size = process->size;
    for (const Step *step = &line->leaf; step; step = outer_of(folder, step))
        size += 1 + labels[step->label].size;
    char *start = buffer_reserve(out, size), *end = start;
    if (!start)
        return;
    end += size;
    for (const Step *step = &line->leaf; step; step = outer_of(folder, step)) {
        const Label *label = &labels[step->label];
        end -= label->size;
        memcpy(end, folder->texts.data + label->start, label->size);
        *--end = ';';
    }
    memcpy(start, folder->texts.data + process->start, process->size);
    out->size += size;
    buffer_add_char(out, ' ');
    buffer_add_decimal(out, line->weight, 0);
    buffer_add_char(out, '\n');
}

int folded_write(const Inquiry *inquiry, const Extract *extract) {
    CLEANUP(folder_clear)
    Folder folder = {
        .labels = DICT_OF(Label, start),
        .steps = DICT_SET_OF(Step),
        .lines = DICT_OF(Line, weight),
        .site_labels = calloc(extract->sites.count + 1, sizeof(uint32_t)),
        .actor_labels = calloc(extract->actors.count + 1, sizeof(uint32_t)),
        .node_steps = calloc(extract->nodes.count + 1, sizeof(uint32_t)),
    };
    Buffer *out = &inquiry->answer->body;
    int r = fold(&folder, extract, inquiry->query->by_samples) ? 0 : -ENOMEM;
    DICT_FOREACH(Line, line, folder.lines)
        if (r == 0) {
            write_line(&folder, line, out);
            r = inquiry_check_size(inquiry, out->size);
        }
    return r < 0 ? r : buffer_status(out);
}
