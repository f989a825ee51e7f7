/* The daemon's layers from configuration text to exports, over a made-up sysfs and the scripted kernel. A step that
 * cannot fail in a sound rig aborts. */
#pragma once

#include "common/clock.h"
#include "common/json.h"
#include "count/counting.h"
#include "export/backend.h"
#include "scripted_kernel.h"

typedef struct Rig {
    char sysfs[64];
    Host host;
    Machine *machine;
    Settings *settings;
    Plan plan;
    Counting *counting;
    Backend backend;
    bool paused;
    int64_t suspended_ns, stepped_ns; /* in all; steps are of the wall clock */
    Buffer text;
    json_t *document;
} Rig;

extern Rig rig;

/* CPUs are numbered socket by socket, and each socket is a NUMA node. There is a core PMU "cpu". */
void rig_set_up(int sockets, int cores, int threads);
void rig_tear_down(void);

void rig_write_sysfs(const char *text, const char *path_format, ...) PRINTF(2, 3);
void rig_read_machine(void);

void rig_plan(const char *configuration, Strictness strictness);
void rig_start(const char *configuration);
void rig_change(const char *configuration);
void rig_tend(unsigned flags);

/* Reads the counters as a request or the timer would, and tends if that is called for. */
void rig_read(void);
void rig_end_interval(void);

/* Each stays valid until the next call of any. `query` reads "by=cpu&group=a". */
const char *rig_metrics(RollUp by);
const char *rig_report_text(const char *name, const char *query);
json_t *rig_report(const char *name, const char *query);
