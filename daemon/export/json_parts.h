/* Pieces that several JSON documents share. Like the json_put() they build on, they leave NULL behind on failure. */
#pragma once

#include "common/json.h"
#include "plan/plan.h"

/* A new object that names the machine. */
json_t *json_identity(const Host *host);
json_t *json_seconds(int64_t ns);
json_t *json_ratio(double ratio);
json_t *json_cpus(const CpuMask *cpus);
json_t *json_target(const Target *target);
json_t *json_faults(const Faults *faults);
void json_put_place(json_t **object, const Place *place);
json_t *json_counters(const Counters *counters, unsigned reserve);

/* A group's metrics, each with the events that it uses. */
json_t *json_metric_inputs(const MetricSet *metrics, const char *group, bool with_hidden);

/* Adds cause, reason and remedy, if there is a problem. */
void json_put_problem(json_t **object, const Problem *problem);

/* Adds the rate and the other terms of a sampler's attr. */
void json_put_sampling(json_t **object, const struct perf_event_attr *attr);
