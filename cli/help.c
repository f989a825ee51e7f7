#include "cli/help.h"

#include <stdio.h>

#include "cli/output.h"
#include "common/text.h"

static void print_heading(const char *title) {
    putchar('\n');
    print_line(STYLE_BOLD, "%s:", title);
}

static void print_options(uint64_t ids, bool on_samples) {
    print_heading("Options");
    while (ids) {
        const Option *option = &option_table[bit_pop(&ids)];
        char letter[4] = "", spelling[32];
        if (option->letter)
            TEXT_FORMAT(letter, "-%c,", option->letter);
        TEXT_FORMAT(spelling, "--%s %s", option->name, option->value_name ? option->value_name : "");
        printf("  %3s %-20s%s\n", letter, spelling,
               on_samples && option->selects_help ? option->selects_help : option->help);
    }
}

void help_print_overview(void) {
    puts("Usage: perfstatctl [OPTION...] VERB [ARGUMENT...]\n\nShow and change what a running perfstatd counts and "
         "samples.");
    print_heading("Verbs");
    for (const Verb *verb = verb_table; verb->name; verb++)
        printf("  %-12s%s\n", verb->name, verb->summary);
    print_options(OPTIONS_OF_EVERY_VERB | BIT(OPTION_INPUT) | BIT(OPTION_JSON) | BIT(OPTION_CSV), false);
    print_heading("Exit status");
    puts("  0 done, 1 refused or failed, 2 faulty command line, 3 no daemon, 4 permission denied\n\n"
         "\"perfstatctl VERB --help\" shows a verb's own options, with examples.");
}

void help_print_verb(const Verb *verb) {
    printf("Usage: perfstatctl %s [OPTION...]%s%s\n\n%s.\n%s", verb->name, verb->synopsis ? " " : "",
           verb->synopsis ? verb->synopsis : "", verb->summary, verb->details ? verb->details : "");
    print_options((verb->options | OPTIONS_OF_EVERY_VERB) & ~BIT(OPTION_VERSION), verb_is_on_samples(verb));
    if (!verb->examples)
        return;
    print_heading("Examples");
    for (const char *line = verb->examples, *end; (end = strchr(line, '\n')); line = end + 1)
        printf("  perfstatctl %.*s\n", (int)(end - line), line);
}

int verb_help(Client *client, const Options *options) {
    (void)client;
    if (options->arguments.count == 0) {
        help_print_overview();
        return EXIT_OK;
    }
    const Verb *verb = verb_find(options->arguments.items[0]);
    if (!verb)
        return EXIT_USAGE;
    help_print_verb(verb);
    return EXIT_OK;
}
