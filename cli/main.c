#include <stdio.h>

#include "cli/help.h"
#include "cli/output.h"

static int run(Options *options) {
    if (option_given(options, OPTION_VERSION)) {
        puts("perfstatctl " VERSION);
        return EXIT_OK;
    }
    if (!options->verb && option_given(options, OPTION_HELP)) {
        help_print_overview();
        return EXIT_OK;
    }
    if (!options->verb)
        return COMPLAIN(EXIT_USAGE, "a verb is needed, such as status or stat; --help lists them");

    const Verb *verb = verb_find(options->verb);
    if (!verb)
        return EXIT_USAGE;
    if (option_given(options, OPTION_HELP)) {
        help_print_verb(verb);
        return EXIT_OK;
    }

    options->on_samples = verb_is_on_samples(verb);
    int r = verb->runs_command ? EXIT_OK : options_absorb_rest(options);
    if (r == EXIT_OK)
        r = verb_check(verb, options);
    if (r == EXIT_OK)
        r = options_check(options);
    if (r != EXIT_OK)
        return r;
    CLEANUP(client_close) Client client = client_make(options);
    return verb->run(&client, options);
}

int main(int argc, char **argv) {
    CLEANUP(options_clear) Options options = {0};
    int r = options_parse(&options, argc, argv);
    if (r == EXIT_OK)
        r = run(&options);
    return r == EXIT_OK ? output_flush() : r;
}
