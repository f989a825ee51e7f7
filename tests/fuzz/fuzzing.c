#include "fuzzing.h"

#include "export/analysis.h"

static int open_no_path(const char *path) {
    (void)path;
    return -ENOENT;
}

static int open_no_kallsyms(void) {
    return -ENOENT;
}

const Sources no_sources = {true, "", open_no_path, NULL, open_no_kallsyms};

void run_every_analysis(Archive *archive) {
    Query query = QUERY_DEFAULT;
    query.as_pprof = archive->decoder.records % 2;
    for (size_t i = 0; analysis_at(i); i++) {
        CLEANUP(answer_clear) Answer answer = {0};
        Error error;
        if (analysis_at(i)->run(&(Inquiry){archive, &archive->host, &query, &answer, &error}) == -ENOMEM)
            abort();
    }
}
