/* One instance of the BPF program that shares a group's counters out among cgroups. Other counters need another. */
#pragma once

#include "count/cgroup_rows.h"
#include "count/opening.h"

typedef struct Meter Meter;

/* Borrows the rows and the counters. Gives NULL with a problem if the kernel refuses. */
int meter_open(CgroupRows *rows, const GroupPlan *plan, const CounterList *counters, Meter **ret, Problem *problem);
Meter *meter_free(Meter *meter);

/* Once the counters have been started. */
void meter_start(Meter *meter);

/* After a read of the counters: brings the rows up to that. */
void meter_read(Meter *meter, int64_t now_ns);

/* Reads for the last time, and detaches. */
void meter_retire(Meter *meter);
