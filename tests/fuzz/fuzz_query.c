/* The input is a report's name and its parameters, with & between them. */
#include "export/report.h"
#include "fuzzing.h"
#include "served.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(freep) char *text = strndup((const char *)data, size);
    CLEANUP(report_clear) ReportRun run = {0};
    CLEANUP(buffer_clear) Buffer out = {0};
    Error error;
    char *rest = text;
    int r = report_init(&run, strsep(&rest, "&"), served_backend());
    while (r == 0 && rest)
        r = query_set_pair(&run.query, report_parameters(&run), strsep(&rest, "&"), &error);
    if (r < 0 || run.query.duration_ns > 0 || report_begin(&run, &error) < 0)
        return 0;
    if (run.analysis)
        analyst_wait(run.backend->analyst, run.job);
    else
        while (report_continue(&run, &out) > 0)
            continue;
    return 0;
}
