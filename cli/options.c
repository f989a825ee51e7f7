#include "cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <unistr.h>

#include "cli/client.h"
#include "cli/output.h"
#include "common/clock.h"
#include "common/nearest.h"
#include "common/parse.h"
#include "common/text.h"

#define DEFAULT_TIMEOUT_NS (30 * NS_PER_SECOND)

/* What getopt_long() gives for a word that is no option, and for the first option that has no letter. */
#define GETOPT_WORD 1
#define GETOPT_LONG_BASE 256

const Option option_table[OPTION_LIMIT] = {
    [OPTION_EVENT] = {"event", "EVENTS", .help = "count these events, in a group of their own", .letter = 'e',
                      .is_list = true, .selects = "event", .selects_help = "the samples of this one event"},
    [OPTION_PID] = {"pid", "PID", .help = "with -e: count this process, until it exits", .letter = 'p',
                    .selects = "process", .selects_help = "only this process"},
    [OPTION_TID] = {"tid", "TID", .help = "with -e: count this thread, until it exits", .letter = 't',
                    .selects = "thread", .selects_help = "only this thread"},
    [OPTION_CPU] = {"cpu", "CPUS", .help = "with -e: count these CPUs, such as 0-3,8", .letter = 'C', .is_list = true,
                    .selects = "cpu", .selects_help = "only these CPUs, such as 0-3,8"},
    [OPTION_COUNT] = {"count", "N", .help = "stop after N intervals", .letter = 'n'},
    [OPTION_BY] = {"by", "WHAT", .help = "a row for each cpu, core, socket, node, pmu or unit; or global",
                   .is_query = true, .selects_help = "what each row is, as above"},
    [OPTION_GROUP] = {"group", "NAMES", .help = "only these groups, with commas", .is_query = true, .is_list = true},
    [OPTION_FROM] = {"from", "TIME", .help = "since then: Unix seconds, or a time ago such as -5min", .is_query = true},
    [OPTION_TO] = {"to", "TIME", .help = "until then", .is_query = true},
    [OPTION_SINCE] = {"since", "DURATION", .help = "since this long ago, such as 9h", .is_query = true},
    [OPTION_SECONDS] = {"seconds", "N", .help = "wait, and take the next N seconds", .is_query = true},
    [OPTION_SAMPLER] = {"sampler", "NAME", .help = "the samples of this sampler", .is_query = true},
    [OPTION_PROCESS] = {"process", "NAME", .help = "only processes with this name or id", .is_query = true},
    [OPTION_THREAD] = {"thread", "NAME", .help = "only threads with this name or id", .is_query = true},
    [OPTION_UNIT] = {"unit", "UNIT", .help = "only this systemd unit", .letter = 'u', .is_query = true},
    [OPTION_POD] = {"pod", "UID", .help = "only this pod", .is_query = true},
    [OPTION_CGROUP] = {"cgroup", "PATH", .help = "only this cgroup and those below it", .is_query = true},
    [OPTION_IDLE] = {"idle", "yes|no", .help = "whether idle CPUs count (yes)", .is_query = true},
    [OPTION_SORT] = {"sort", "ORDER", .help = "what the rows are sorted by, as above", .is_query = true},
    [OPTION_ROWS] = {"limit", "N", .help = "at most N rows (50); 0 for all", .is_query = true},
    [OPTION_DIFF] = {"diff", NULL, .help = "compare with as long a time just before", .is_query = true},
    [OPTION_BASE_FROM] = {"base-from", "TIME", .help = "compare with a window that starts then",
                          .selects = "base_from"},
    [OPTION_BASE_TO] = {"base-to", "TIME", .help = "compare with a window that ends then", .selects = "base_to"},
    [OPTION_FORMAT] = {"format", "FORMAT", .help = "one of those above", .is_query = true},
    [OPTION_WEIGHT] = {"weight", "WEIGHT", .help = "of a folded stack: period (the default) or samples",
                       .is_query = true},
    [OPTION_COLUMNS] = {"columns", "NAMES", .help = "these columns, with commas; the first one sorts", .is_query = true,
                        .is_list = true},
    [OPTION_PATH] = {"path", "BINARY", .help = "the binary with this path or name", .is_query = true},
    [OPTION_BUILD_ID] = {"build-id", "HEX", .help = "the binary with this build id", .selects = "build_id"},
    [OPTION_INPUT] = {"input", "FILE", .help = "read a perf.data, or - for standard input; no daemon", .letter = 'i'},
    [OPTION_SYMFS] = {"symfs", "DIR", .help = "with --input: look for the recorded files under DIR"},
    [OPTION_FRESH] = {"fresh", NULL, .help = "include the interval that has not ended", .is_query = true},
    [OPTION_RESET] = {"reset", NULL, .help = "print a fresh summary, then start it anew"},
    [OPTION_FOR] = {"for", "DURATION", .help = "undo it after this long, such as 10min"},
    [OPTION_SAVE] = {"save", NULL, .help = "keep the change after a reboot"},
    [OPTION_FORCE] = {"force", NULL, .help = "accept a temporary group that lowers the others' coverage"},
    [OPTION_CSV] = {"csv", NULL, .help = "print CSV"},
    [OPTION_JSON] = {"json", NULL, .help = "print JSON; for a report, what its HTTP path serves"},
    [OPTION_PRETTY] = {"pretty", NULL, .help = "with --json: indent it", .is_query = true},
    [OPTION_SOCKET] = {"socket", "PATH", .help = "the daemon's socket (" CLIENT_DEFAULT_SOCKET ")"},
    [OPTION_TIMEOUT] = {"timeout", "DURATION", .help = "how long to wait for an answer (30s)"},
    [OPTION_HELP] = {"help", NULL, .help = "show this help", .letter = 'h'},
    [OPTION_VERSION] = {"version", NULL, .help = "show the version"},
};

static const OptionId exclusive_pairs[][2] = {
    {OPTION_JSON, OPTION_CSV},    {OPTION_FOR, OPTION_SAVE},      {OPTION_PID, OPTION_TID},
    {OPTION_PID, OPTION_CPU},     {OPTION_TID, OPTION_CPU},       {OPTION_EVENT, OPTION_GROUP},
    {OPTION_RESET, OPTION_GROUP}, {OPTION_RESET, OPTION_FROM},    {OPTION_RESET, OPTION_TO},
    {OPTION_FRESH, OPTION_FROM},  {OPTION_FRESH, OPTION_TO},      {OPTION_SINCE, OPTION_FROM},
    {OPTION_RESET, OPTION_SINCE}, {OPTION_FRESH, OPTION_SINCE},   {OPTION_PID, OPTION_PROCESS},
    {OPTION_TID, OPTION_THREAD},  {OPTION_INPUT, OPTION_SECONDS},
};

static const OptionId first_needs_second[][2] = {
    {OPTION_PID, OPTION_EVENT},   {OPTION_TID, OPTION_EVENT},   {OPTION_CPU, OPTION_EVENT},
    {OPTION_PRETTY, OPTION_JSON}, {OPTION_SYMFS, OPTION_INPUT},
};

static int getopt_code(OptionId id) {
    return option_table[id].letter ? option_table[id].letter : GETOPT_LONG_BASE + (int)id;
}

static OptionId option_of_code(int code) {
    OptionId id = 0;
    while (id < OPTION_LIMIT && getopt_code(id) != code)
        id++;
    return id;
}

static int add_word(Options *options, const char *word) {
    if (!options->verb)
        options->verb = word;
    else if (!VECTOR_PUSH(options->arguments, word))
        return OUT_OF_MEMORY();
    return EXIT_OK;
}

static int set_value(Options *options, OptionId id, const char *value) {
    const char *earlier = option_table[id].is_list ? options->values[id] : NULL;
    char *joined;
    if (asprintf(&joined, "%s%s%s", earlier ? earlier : "", earlier ? "," : "", value ? value : "") < 0)
        return OUT_OF_MEMORY();
    free(options->values[id]);
    options->values[id] = joined;
    return EXIT_OK;
}

static int refuse_option(int code, const char *word) {
    OptionId id = option_of_code(code);
    if (id < OPTION_LIMIT)
        return COMPLAIN(EXIT_USAGE, "--%s %s", option_table[id].name,
                        option_table[id].value_name ? "needs a value" : "takes no value");
    if (code)
        return COMPLAIN(EXIT_USAGE, "there is no option -%c; see --help", code);

    char name[NEAREST_NAME_MAX];
    TEXT_FORMAT(name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    Nearest nearest = {.wanted = name};
    for (id = 0; id < OPTION_LIMIT; id++)
        nearest_offer(&nearest, option_table[id].name);
    return COMPLAIN(EXIT_USAGE, "there is no option --%s; did you mean --%s?", name, nearest.best);
}

int options_parse(Options *options, int argc, char **argv) {
    struct option long_options[OPTION_LIMIT + 1] = {0};
    char letters[2 * OPTION_LIMIT + 3] = "-:", *end = letters + 2; /* words in order, and no messages */
    for (OptionId id = 0; id < OPTION_LIMIT; id++) {
        const Option *option = &option_table[id];
        long_options[id] =
            (struct option){option->name, option->value_name ? required_argument : no_argument, NULL, getopt_code(id)};
        if (option->letter)
            *end++ = option->letter;
        if (option->letter && option->value_name)
            *end++ = ':';
    }

    int code, unread = 1;
    for (; (code = getopt_long(argc, argv, letters, long_options, NULL)) != -1; unread = optind) {
        OptionId id = option_of_code(code);
        int r = code == GETOPT_WORD ? add_word(options, optarg)
                : id < OPTION_LIMIT ? set_value(options, id, optarg)
                                    : refuse_option(optopt, argv[optind - 1]);
        if (r != EXIT_OK)
            return r;
    }
    if (unread < argc) {
        options->after_dashes = argv + unread + 1;
        if (!options->verb && *options->after_dashes)
            options->verb = *options->after_dashes++;
    }
    return EXIT_OK;
}

int options_absorb_rest(Options *options) {
    int r = EXIT_OK;
    for (char **word = TAKE(options->after_dashes); word && *word && r == EXIT_OK; word++)
        r = add_word(options, *word);
    return r;
}

uint64_t option_number(const Options *options, OptionId id) {
    uint64_t number;
    return option_given(options, id) && parse_number(options->values[id], &number) == 0 ? number : 0;
}

static bool is_utf8(const char *text) {
    return !u8_check((const uint8_t *)text, strlen(text));
}

static int check_value(Options *options, OptionId id) {
    const char *name = option_table[id].name, *value = options->values[id];
    int64_t duration_ns = 0;

    if (option_table[id].value_name && !value[0])
        return COMPLAIN(EXIT_USAGE, "--%s needs a value", name);
    if (id != OPTION_SOCKET && id != OPTION_INPUT && id != OPTION_SYMFS && !is_utf8(value))
        return COMPLAIN(EXIT_USAGE, "--%s %s is not valid UTF-8", name, value);
    if ((id == OPTION_PID || id == OPTION_TID || id == OPTION_COUNT) && option_number(options, id) == 0)
        return COMPLAIN(EXIT_USAGE, "--%s %s is not a positive number", name, value);
    if ((id == OPTION_FOR || id == OPTION_TIMEOUT) && (parse_duration(value, &duration_ns) < 0 || duration_ns <= 0))
        return COMPLAIN(EXIT_USAGE, "--%s %s is not a duration such as 30s or 10min", name, value);
    if (id == OPTION_TIMEOUT)
        options->timeout_ns = duration_ns;
    return EXIT_OK;
}

/* On samples, these are free of the rules for a new group. */
static bool are_filters(const Options *options, OptionId first, OptionId second) {
    return options->on_samples && option_table[first].selects && option_table[second].selects;
}

int options_check(Options *options) {
    options->timeout_ns = DEFAULT_TIMEOUT_NS;
    for (OptionId id = 0; id < OPTION_LIMIT; id++)
        if (option_given(options, id) && check_value(options, id) != EXIT_OK)
            return EXIT_USAGE;
    VECTOR_FOREACH(argument, options->arguments)
        if (!is_utf8(*argument))
            return COMPLAIN(EXIT_USAGE, "\"%s\" is not valid UTF-8", *argument);

    for (size_t i = 0; i < ELEMENTS(exclusive_pairs); i++) {
        OptionId first = exclusive_pairs[i][0], second = exclusive_pairs[i][1];
        if (option_given(options, first) && option_given(options, second) && !are_filters(options, first, second))
            return COMPLAIN(EXIT_USAGE, "--%s cannot go with --%s", option_table[first].name,
                            option_table[second].name);
    }
    for (size_t i = 0; i < ELEMENTS(first_needs_second); i++) {
        OptionId first = first_needs_second[i][0], second = first_needs_second[i][1];
        if (option_given(options, first) && !option_given(options, second) && !are_filters(options, first, second))
            return COMPLAIN(EXIT_USAGE, "--%s needs --%s", option_table[first].name, option_table[second].name);
    }
    return EXIT_OK;
}

void options_clear(Options *options) {
    for (OptionId id = 0; id < OPTION_LIMIT; id++)
        free(options->values[id]);
    VECTOR_CLEAR(options->arguments);
}
