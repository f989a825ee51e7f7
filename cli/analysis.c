#include "cli/analysis.h"

#include <resolv.h>
#include <stdio.h>

#include "cli/format.h"
#include "cli/member.h"
#include "cli/report.h"
#include "common/parse.h"
#include "common/text.h"

static int add_piece(Fetched *fetched, const json_t *piece) {
    const char *data = member_text(piece, "data");
    size_t room = strlen(data) + 1;
    uint8_t *end = (uint8_t *)buffer_reserve(&fetched->body, room);
    int size = end ? b64_pton(data, end, room) : 0;
    if (size < 0)
        return report_refuse_malformed("in pieces");
    fetched->body.size += (size_t)size;
    fetched->is_binary |= size > 0;
    buffer_add_text(&fetched->body, member_text(piece, "text"));
    if (!fetched->about)
        fetched->about = json_incref(json_object_get(piece, "about"));
    return EXIT_OK;
}

static int ask_daemon(Client *client, const Options *options, const char *name, json_t *query, Fetched *fetched) {
    int64_t duration_ns = 0;
    if (option_given(options, OPTION_SECONDS) && parse_duration(options->values[OPTION_SECONDS], &duration_ns) == 0)
        client->timeout_ns += MIN(duration_ns, INT64_MAX - client->timeout_ns);
    int r = client_call_more(client, "Report", json_pack("{ss sO}", "name", name, "query", query));
    for (bool continues = true; r == EXIT_OK && continues;) {
        json_auto_t *piece = NULL;
        r = client_receive(client, &piece, &continues);
        if (r == EXIT_OK)
            r = add_piece(fetched, piece);
    }
    return r;
}

int analysis_fetch(Client *client, const Options *options, const char *name, Fetched *fetched) {
    json_auto_t *query = report_query(options);
    int r = option_given(options, OPTION_INPUT) ? input_analyse(options, name, query, fetched)
                                                : ask_daemon(client, options, name, query, fetched);
    const char *damage = member_text(fetched->about, "damage");
    if (damage[0])
        fetched->exit_code = COMPLAIN(EXIT_FAILED, "the recording: %s; this is what could be read", damage);
    return r == EXIT_OK && !buffer_text(&fetched->body) ? OUT_OF_MEMORY() : r;
}

void fetched_clear(Fetched *fetched) {
    buffer_clear(&fetched->body);
    json_decref(TAKE(fetched->about));
}

int analysis_dump(Client *client, const Options *options, const char *name) {
    CLEANUP(fetched_clear) Fetched fetched = {0};
    int r = analysis_fetch(client, options, name, &fetched);
    if (r != EXIT_OK)
        return r;
    if (fetched.is_binary && isatty(STDOUT_FILENO))
        return COMPLAIN(EXIT_USAGE, "this format is binary; send it to a file, as in >profile.pb.gz");
    if (fetched.is_binary)
        fwrite(fetched.body.data, 1, fetched.body.size, stdout);
    else
        print_verbatim(fetched.body.data);
    r = output_flush();
    about_print("", fetched.about, true);
    return r == EXIT_OK ? fetched.exit_code : r;
}

int analysis_show(Client *client, const Options *options, const char *name, ShowFunction *show) {
    CLEANUP(fetched_clear) Fetched fetched = {0};
    int r = analysis_fetch(client, options, name, &fetched);
    if (r != EXIT_OK)
        return r;
    if (option_given(options, OPTION_JSON))
        print_verbatim(fetched.body.data);
    else {
        json_auto_t *document = json_loadb(fetched.body.data, fetched.body.size, 0, NULL);
        r = json_is_object(document) ? show(document, options) : report_refuse_malformed(name);
    }
    return r == EXIT_OK ? fetched.exit_code : r;
}

static void add_share(Buffer *line, const json_t *about, const char *member, const char *what) {
    if (member_number(about, member) > 0)
        buffer_addf(line, "; %.3g%% %s", member_number(about, member), what);
}

void about_print(const char *title, const json_t *about, bool aside) {
    CLEANUP(buffer_clear) Buffer window = {0}, losses = {0};
    double start = member_number(about, "start"), end = member_number(about, "end");
    const char *event = member_text(about, "event"), *sampler = member_text(about, "sampler");
    buffer_addf(&window, "%s%s samples%s%s", title, format_count(json_object_get(about, "samples")).text,
                event[0] ? " of " : "", event);
    if (sampler[0])
        buffer_addf(&window, " (%s)", sampler);
    buffer_addf(&window, " in %s, from %s", format_duration(end - start).text, format_time(start, true).text);
    buffer_addf(&losses, "%s lost, throttled %s times", format_count(json_object_get(about, "lost")).text,
                format_count(json_object_get(about, "throttled")).text);
    add_share(&losses, about, "stacks_ended_early_pct", "of the stacks ended early, for lack of frame pointers");
    add_share(&losses, about, "estimated_pct", "is estimated from thinned history");
    if (member_text(about, "earlier_event")[0])
        buffer_addf(&losses, "; for the samples before the event changed, add --event %s",
                    member_text(about, "earlier_event"));
    if (member_text(about, "note")[0])
        buffer_addf(&losses, "; %s", member_text(about, "note"));
    if (!buffer_text(&window) || !buffer_text(&losses))
        return;
    if (aside)
        complain("%s; %s", window.data, losses.data);
    else {
        print_line(STYLE_BOLD, "%s", window.data);
        print_line(member_number(about, "lost") + member_number(about, "throttled") > 0 ? STYLE_DOUBTFUL : STYLE_DIM,
                   "%s", losses.data);
    }
}

static void add_cell(Table *table, const json_t *value, CellKind kind) {
    const char *text = string_or_empty(value), *slash = strrchr(text, '/');
    Label label = {0};
    if (json_is_number(value) && (table->csv || kind == CELL_TEXT))
        label = format_plain(value);
    else if (json_is_number(value) && kind <= CELL_DECIMAL)
        label = kind == CELL_COUNT ? format_count(value) : format_decimal(json_number_value(value), 1);
    else if (json_is_number(value))
        TEXT_FORMAT(label.text, kind == CELL_CHANGE ? "%+.2f%%" : "%.2f%%", json_number_value(value));
    if (json_is_number(value))
        table_add_number(table, label.text);
    else
        table_add(table, kind == CELL_FILE && slash && !table->csv ? slash + 1 : text);
}

/* "from.place" is a member of a member. */
static const json_t *member_at(const json_t *row, const char *path) {
    char copy[64];
    TEXT_COPY(copy, path);
    for (char *rest = copy, *name; (name = strsep(&rest, "."));)
        row = json_object_get(row, name);
    return row;
}

static bool any_row_has(const json_t *rows, const char *member) {
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (member_at(json_array_get(rows, i), member))
            return true;
    return false;
}

json_t *rows_of_members(json_t *object, const char *key) {
    json_t *rows = json_array(), *member;
    const char *name;
    json_object_foreach(object, name, member) {
        json_object_set_new(member, key, json_string(name));
        json_push(&rows, json_incref(member));
    }
    return rows;
}

int rows_print(const json_t *rows, const Field *fields, bool csv) {
    Column columns[TABLE_COLUMNS_MAX + 1] = {0};
    const Field *shown[TABLE_COLUMNS_MAX];
    size_t count = 0;
    for (const Field *field = fields; field->member && count < TABLE_COLUMNS_MAX; field++)
        if ((csv || field->title) && any_row_has(rows, field->member)) {
            columns[count] =
                (Column){.title = csv ? field->member : field->title, .right_aligned = field->kind >= CELL_COUNT};
            shown[count++] = field;
        }

    CLEANUP(table_clear) Table table = {.columns = columns, .csv = csv};
    for (size_t row = 0; row < json_array_size(rows); row++)
        for (size_t i = 0; i < count; i++)
            add_cell(&table, member_at(json_array_get(rows, row), shown[i]->member), shown[i]->kind);
    if (!csv && count > 0)
        putchar('\n');
    return table_print(&table);
}

int rows_print_titled(const char *title, const json_t *rows, const Field *fields) {
    if (json_array_size(rows) == 0)
        return rows ? EXIT_OK : OUT_OF_MEMORY();
    putchar('\n');
    print_styled(STYLE_BOLD, "%s", title);
    return rows_print(rows, fields, false);
}
