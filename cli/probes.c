#include "cli/probes.h"

#include "cli/member.h"
#include "cli/output.h"
#include "common/text.h"

static json_t *make_counts(const json_t *probe) {
    json_t *counts = json_pack("{sO* sO* sO*}", "hits", json_object_get(probe, "hits"), "kept",
                               json_object_get(probe, "kept"), "sum", json_object_get(probe, "sum"));
    const char *key;
    json_t *count;
    char name[256];
    for (int is_value = 0; is_value < 2; is_value++)
        json_object_foreach(json_object_get(probe, is_value ? "values" : "buckets"), key, count) {
            TEXT_FORMAT(name, is_value ? "%s=%s" : "%s up to %s", member_text(probe, "field"), key);
            json_put(&counts, name, json_incref(count));
        }
    return counts;
}

int probes_join_groups(json_t *counts) {
    const char *name;
    json_t *probe;
    char title[64];
    json_object_foreach(json_object_get(counts, "probes"), name, probe) {
        TEXT_FORMAT(title, "probe %s", name);
        json_t *group = json_pack("{ss s[{sb sf so}]}", "state", member_text(probe, "state"), "rows", "probe", true,
                                  "coverage", member_number(probe, "coverage"), "counts", make_counts(probe));
        if (json_object_set_new(json_object_get(counts, "groups"), title, group) < 0)
            return OUT_OF_MEMORY();
    }
    return EXIT_OK;
}
