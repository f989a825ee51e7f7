/* --input: the daemon's own decoder and reports, run on a recording. */
#include "cli/analysis.h"
#include "cli/member.h"
#include "export/analysis.h"
#include "store/replay.h"

static int read_query(const Analysis *analysis, const json_t *pairs, int64_t now_ns, Query *query, Error *error) {
    *query = QUERY_DEFAULT;
    query->now_ns = now_ns;
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        int r = query_set_pair(query, analysis->parameters, string_or_empty(json_array_get(pairs, i)), error);
        if (r < 0)
            return r;
    }
    return query_check(query, error);
}

int input_analyse(const Options *options, const char *name, const json_t *pairs, Fetched *fetched) {
    const char *path = options->values[OPTION_INPUT];
    const Analysis *analysis = analysis_find(name);
    Sources sources = {true, option_given(options, OPTION_SYMFS) ? options->values[OPTION_SYMFS] : "",
                       sources_open_path, NULL, sources_open_kallsyms};
    CLEANUP(archive_freep) Archive *archive = NULL;
    Error error = {0};
    Query query;

    /* Once before the long read, and again when it is known what a time ago counts from. */
    int r = read_query(analysis, pairs, 0, &query, &error);
    if (r < 0)
        return COMPLAIN(EXIT_FAILED, "%s", error_text(&error, r));
    if (sources.symfs[0] && access(sources.symfs, X_OK) < 0)
        return COMPLAIN(EXIT_FAILED, "cannot look under %s: %s", sources.symfs, strerror(errno));
    int fd = replay_open(path);
    r = fd < 0 ? fd : replay_load(fd, &sources, analysis_omissions(analysis, &query), &archive, &error);
    if (r < 0)
        return COMPLAIN(EXIT_FAILED, "cannot read %s: %s", path, error_text(&error, r));

    CLEANUP(answer_clear) Answer answer = {0};
    r = read_query(analysis, pairs, archive->end_ns, &query, &error);
    if (r == 0)
        r = analysis_run(analysis, &(Inquiry){archive, &archive->host, &query, &answer, &error});
    fetched->about = TAKE(answer.about);
    if (r < 0)
        return COMPLAIN(EXIT_FAILED, "%s", error_text(&error, r));
    SWAP(fetched->body, answer.body);
    fetched->is_binary = answer.kind == ANSWER_BYTES;
    return EXIT_OK;
}
