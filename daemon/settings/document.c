/* inih cuts lines and headings at sizes that are fixed when it is built. So it is given one line at a time, as much
 * as fits, to say what the line is and where its parts start; their ends come from the whole line. */
#include "settings/document.h"

#include <ctype.h>
#include <ini.h>

#include "common/buffer.h"
#include "common/error.h"
#include "common/text.h"

typedef struct Line {
    char *text;
    unsigned number;
    const char *given; /* inih's copy of the start of the text */
    char *key, *value;
} Line;

static char *give_line(char *target, int size, void *userdata) {
    Line *line = userdata;
    if (line->given)
        return NULL;
    text_format(target, (size_t)size - 2, "%s", line->text);
    line->given = target;
    return target;
}

static int take_assignment(void *userdata, const char *section, const char *key, const char *value) {
    Line *line = userdata;
    (void)section;
    if (!key || !value)
        return 0;
    line->key = line->text + (key - line->given);
    line->value = line->text + (value - line->given);
    line->key[strlen(key)] = '\0';
    return 1;
}

/* inih would also take a comment mark inside quotes. */
static void cut_comment(char *text) {
    char quote = '\0';
    for (char *letter = text; *letter; letter++) {
        if ((*letter == '"' || *letter == '\'') && (!quote || quote == *letter))
            quote = (char)(quote ? '\0' : *letter);
        else if (!quote && strchr("#;", *letter) && (letter == text || isspace((unsigned char)letter[-1]))) {
            *letter = '\0';
            return;
        }
    }
}

static char *unquote(char *text) {
    size_t length = strlen(text);
    if (length < 2 || !strchr("\"'", text[0]) || strchr(text + 1, text[0]) != text + length - 1)
        return text;
    text[length - 1] = '\0';
    return text_trim(text + 1);
}

static int add_block(Document *document, const char *file, const char *heading, unsigned line) {
    if (!VECTOR_PUSH(*document, (Block){.line = line}))
        return -ENOMEM;
    Block *block = &document->items[document->count - 1];
    block->file = strdup(file);
    block->heading = heading ? strdup(heading) : NULL;
    return block->file && (block->heading || !heading) ? 0 : -ENOMEM;
}

static int add_assignment(Document *document, const char *key, const char *value, unsigned line) {
    Block *block = &document->items[document->count - 1];
    if (!VECTOR_PUSH(block->assignments, (Assignment){.line = line}))
        return -ENOMEM;
    Assignment *assignment = &block->assignments.items[block->assignments.count - 1];
    assignment->key = key ? strdup(key) : NULL;
    assignment->value = strdup(value);
    return assignment->value && (assignment->key || !key) ? 0 : -ENOMEM;
}

static int add_line(Document *document, const char *file, Line line) {
    Error fault;
    if (line.text[0] == '[') {
        char *rest = line.text + 1, *heading = strsep(&rest, "]");
        int r = add_block(document, file, text_trim(heading), line.number);
        if (r < 0 || (rest && !rest[0]))
            return r;
        error_format(&fault, rest ? "text follows the heading's ]" : "the heading lacks its ]");
    } else if (ini_parse_stream(give_line, &line, take_assignment, &line) == 0 && line.key)
        return add_assignment(document, line.key, unquote(text_trim(line.value)), line.number);
    else
        error_format(&fault, "\"%.60s\" is neither [Section] nor Key=value", line.text);
    return add_assignment(document, NULL, fault.text, line.number);
}

/* Text pasted from a web page or a word processor has these in place of spaces and quotes. */
static void straighten(char *text) {
    static const char *const pairs[][2] = {
        {"\u00a0", " "}, {"\ufeff", " "}, {"\u201c", "\""}, {"\u201d", "\""}, {"\u2018", "'"}, {"\u2019", "'"},
    };
    char *out = text;
    while (*text) {
        const char *replacement = text;
        size_t length = 1;
        for (size_t i = 0; i < ELEMENTS(pairs) && (unsigned char)*text >= 0x80; i++)
            if (text_after(text, pairs[i][0])) {
                replacement = pairs[i][1];
                length = strlen(pairs[i][0]);
            }
        *out++ = *replacement;
        text += length;
    }
    *out = '\0';
}

static char *next_physical_line(char **rest) {
    size_t length = strcspn(*rest, "\r\n");
    char *line = *rest;
    *rest = line[length] ? line + length + 1 + (line[length] == '\r' && line[length + 1] == '\n') : NULL;
    line[length] = '\0';
    return line;
}

int document_add_unreadable(Document *document, const char *file, const char *why) {
    int r = add_block(document, file, NULL, 1);
    return r < 0 ? r : add_assignment(document, NULL, why, 1);
}

int document_add_text(Document *document, const char *file, const char *text, size_t size) {
    if (memchr(text, '\0', size))
        return document_add_unreadable(document, file, "the file has NUL bytes, as UTF-16 text does; save it as UTF-8");
    CLEANUP(freep) char *copy = strndup(text, size);
    if (!copy)
        return -ENOMEM;
    straighten(copy);

    CLEANUP(buffer_clear) Buffer joined = {0};
    int r = add_block(document, file, NULL, 1);
    unsigned number = 0, first = 0;
    for (char *rest = copy; rest && r == 0;) {
        char *line = text_trim(next_physical_line(&rest));
        bool is_comment = line[0] == '#' || line[0] == ';';
        cut_comment(line);
        number++;
        if (joined.size == 0)
            first = number;

        buffer_add_text(&joined, text_trim(line));
        if (!buffer_text(&joined))
            return -ENOMEM;
        bool continues = text_ends_with(line, "\\");
        if (continues)
            joined.data[joined.size - 1] = ' ';
        if (rest && (continues || is_comment))
            continue;
        line = text_trim(joined.data);
        if (line[0])
            r = add_line(document, file, (Line){.text = line, .number = first});
        joined.size = 0;
    }
    return r;
}

void document_clear(Document *document) {
    VECTOR_FOREACH(block, *document) {
        VECTOR_FOREACH(assignment, block->assignments) {
            free(assignment->key);
            free(assignment->value);
        }
        VECTOR_CLEAR(block->assignments);
        free(block->file);
        free(block->heading);
    }
    VECTOR_CLEAR(*document);
}
