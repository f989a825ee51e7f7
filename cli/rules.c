#include <stdio.h>

#include "cli/member.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/verbs.h"

/* What JSON writes is valid in YAML too. */
static int print_member(const char *lead, json_t *object, const char *key) {
    CLEANUP(freep) char *text = json_dumps(json_object_get(object, key), JSON_ENCODE_ANY);
    if (!text)
        return OUT_OF_MEMORY();
    print_line(STYLE_PLAIN, "%s%s: %s", lead, key, text);
    return EXIT_OK;
}

int verb_rules(Client *client, const Options *options) {
    if (option_given(options, OPTION_JSON))
        return report_print(client, "rules", report_query(options));
    json_auto_t *document = NULL;
    int r = report_fetch(client, "rules", json_array(), &document);
    if (r != EXIT_OK)
        return r;

    json_t *groups = json_object_get(document, "groups"), *group, *rule;
    size_t group_index, index;
    puts(json_array_size(groups) > 0 ? "groups:" : "groups: []");
    json_array_foreach(groups, group_index, group) {
        r |= print_member("  - ", group, "name");
        puts("    rules:");
        json_array_foreach(json_object_get(group, "rules"), index, rule)
            r |= print_member("      - ", rule, "record") | print_member("        ", rule, "expr") |
                 print_member("        ", rule, "labels");
    }
    return r;
}
