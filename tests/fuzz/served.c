#include "served.h"

#include "export/analyst.h"
#include "fuzzing.h"
#include "rig.h"
#include "store/replay.h"

static void do_nothing(void *userdata) {
    (void)userdata;
}

static int walk_events(bool with_vendors, CatalogVisitor visit, void *visitor_data, int *tracepoints_error) {
    (void)with_vendors;
    return catalog_walk(rig.machine, false, visit, visitor_data, tracepoints_error);
}

static void tear_down(void) {
    analyst_free(rig.backend.analyst);
    archive_free(rig.backend.archive);
    rig_tear_down();
}

const Backend *served_backend(void) {
    Backend *backend = &rig.backend;
    Error error;
    if (backend->store)
        return backend;
    rig_set_up(2, 1, 2);
    rig_start("[Group g]\nEvents=cycles instructions cs\n[Metric ipc]\nExpression=instructions / cycles\n");
    for (int i = 0; i < 3; i++) {
        script_run(NS_PER_SECOND, NS_PER_SECOND, NS_PER_SECOND / 2, 100);
        rig_end_interval();
    }
    backend->read_counters = backend->catch_up = backend->announce = do_nothing;
    backend->walk_events = walk_events;
    const char *path = getenv("FUZZ_RECORDING");
    if (!path || replay_load(replay_open(path), &no_sources, (Omissions){0}, &backend->archive, &error) < 0 ||
        !(backend->analyst = analyst_new(backend)) || atexit(tear_down) != 0)
        abort();
    return backend;
}
