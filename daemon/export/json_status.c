#include "export/json_status.h"

#include <fnmatch.h>

#include "export/json_parts.h"
#include "export/probes.h"

static json_t *make_group(const GroupStatus *status, const Roster *roster, const Query *query) {
    Totals *totals = status->totals;
    json_t *group = json_pack("{ss so}", "state", state_name(status->state), "target", json_target(&status->target));
    json_t *events = json_object();

    if (!totals->published)
        json_put(&group, "publish", json_false());
    json_put_problem(&group, &status->problem);
    if (totals->kind == TARGET_CGROUPS)
        json_put(&group, "folded_cgroups", json_count(totals->folded_cgroups));
    double coverage = totals_coverage(totals);
    if (coverage >= 0)
        json_put(&group, "coverage", json_ratio(coverage));

    for (size_t i = 0; i < totals->column_count; i++) {
        Family family;
        family_of(&totals->labels[i], target_family_prefix(totals->kind), &family);
        json_t *event = json_pack("{ss ss}", "state", state_name(status->events[i].state), "metric", family.name);
        json_put_problem(&event, &status->events[i].problem);
        json_put(&events, totals->labels[i].name, event);
    }
    json_put(&group, "events", events);
    json_put(&group, "metrics", json_metric_inputs(roster->metrics, totals->name, query->sees_all));
    return group;
}

/* No open tells whether the hardware times its branches, so that is known from the first sample on. */
static void put_branches(json_t **sampler, const SamplerStatus *status) {
    json_t *branches = json_incref(json_object_get(*sampler, "branches"));
    Tally tally = track_lifetime(status->track);
    if (branches && tally.branches > 0)
        json_put(&branches, "cycles", json_boolean(tally.branch_cycles > 0));
    if (!branches && !status->lacks_branches.cause)
        return;
    branches = branches ? branches : json_object();
    json_put(&branches, "state", json_string(status->attr.branch_sample_type ? "recording" : "unavailable"));
    json_put_problem(&branches, &status->lacks_branches);
    json_put(sampler, "branches", branches);
}

static json_t *make_sampler(const SamplerStatus *status) {
    json_t *sampler =
        json_pack("{ss so}", "state", sampler_state_name(status->state), "target", json_target(&status->target));
    if (!status->published)
        json_put(&sampler, "publish", json_false());
    json_put_problem(&sampler, &status->problem);
    if (status->track) {
        Tally tally = track_lifetime(status->track);
        json_put(&sampler, "event", json_text(status->track->event));
        json_put(&sampler, "samples", json_count(tally.samples));
        json_put(&sampler, "lost", json_count(tally.lost));
        json_put(&sampler, "throttled", json_count(tally.throttled));
    }
    if (status->state == STATE_COUNTING) {
        json_put_sampling(&sampler, &status->attr);
        json_put(&sampler, "ring_bytes", json_count(status->ring_bytes));
        if (status->limited_by)
            json_put(&sampler, "rate_limited_by", json_string(status->limited_by));
        put_branches(&sampler, status);
    }
    return sampler;
}

static void put_sampling(json_t **status, const Backend *backend, const Roster *roster, const Query *query) {
    json_t *samplers = json_object();
    Archive *archive = backend->archive;
    VECTOR_FOREACH(sampler, roster->samplers)
        if (sampler->published || query->sees_all)
            json_put(&samplers, sampler->name, make_sampler(sampler));
    json_put(status, "samplers", samplers);
    if (archive)
        json_put(status, "sample_history",
                 json_pack("{so so so}", "bytes", json_count(archive->bytes), "max_bytes",
                           json_count(archive->max_bytes), "thinned_rows", json_count(archive->thinned_rows)));
}

json_t *json_status(const Backend *backend, const Query *query) {
    CLEANUP(roster_unrefp) Roster *roster = store_roster(backend->store);
    StoreFigures figures = store_figures(backend->store);
    json_t *status = json_identity(backend->host), *groups = json_object(), *probes = json_object();

    VECTOR_FOREACH(group, roster->groups)
        if (query_wants_group(query, group->totals) && group->totals->kind == TARGET_PROBE)
            json_put(&probes, group->totals->name, probe_json_status(group));
        else if (query_wants_group(query, group->totals))
            json_put(&groups, group->totals->name, make_group(group, roster, query));
    json_put(&status, "version", json_string(VERSION));
    json_put(&status, "pmu", json_text(roster->pmu));
    json_put(&status, "counters", json_counters(&roster->counters, roster->reserve));
    json_put(&status, "replay", json_boolean(backend->archive && backend->archive->resolver.sources.recorded));
    json_put(&status, "paused", json_boolean(roster->paused));
    json_put(&status, "generation", json_count(roster->generation));
    json_put(&status, "started", json_seconds(figures.started_ns));
    json_put(&status, "interval", json_seconds(roster->interval_ns));
    json_put(&status, "intervals", json_count(figures.intervals));
    json_put(&status, "late_intervals", json_count(figures.late_intervals));
    json_put(&status, "history",
             json_pack("{so so so so}", "intervals", json_count(figures.history_intervals), "bytes",
                       json_count(figures.history_bytes), "max_bytes", json_count(figures.history_capacity), "evicted",
                       json_count(figures.history_evicted)));
    json_put(&status, "config_errors", json_faults(&roster->faults));
    json_put(&status, "groups", groups);
    json_put(&status, "probes", probes);
    put_sampling(&status, backend, roster, query);
    return status;
}

json_t *json_topology(const Backend *backend) {
    CLEANUP(roster_unrefp) Roster *roster = store_roster(backend->store);
    json_t *document = json_identity(backend->host), *cpus = json_array();
    VECTOR_FOREACH(place, roster->cpus) {
        json_t *cpu = json_object();
        json_put_place(&cpu, place);
        json_push(&cpus, cpu);
    }
    json_put(&document, "cpus", cpus);
    return document;
}

typedef struct EventListing {
    const char *match;
    json_t *events;
} EventListing;

static bool matches(const char *pattern, const char *name) {
    return name && (strcasestr(name, pattern) || fnmatch(pattern, name, FNM_CASEFOLD) == 0);
}

static int list_event(const CatalogEntry *entry, void *userdata) {
    EventListing *listing = userdata;
    if (!matches(listing->match, entry->name) && !matches(listing->match, entry->alias) &&
        !matches(listing->match, entry->description))
        return 0;
    json_t *event =
        json_pack("{so ss ss*}", "name", json_text(entry->name), "kind", entry->kind, "alias", entry->alias);
    if (entry->encoding)
        json_put(&event, "encoding", json_text(entry->encoding));
    if (entry->description)
        json_put(&event, "description", json_text(entry->description));
    json_push(&listing->events, event);
    return listing->events ? 0 : -ENOMEM;
}

json_t *json_events(const Backend *backend, const char *match) {
    EventListing listing = {.match = match, .events = json_array()};
    int tracepoints_error = 0;
    if (backend->walk_events(match[0], list_event, &listing, &tracepoints_error) < 0) {
        json_decref(listing.events);
        return NULL;
    }
    json_t *document = json_identity(backend->host);
    json_put(&document, "events", listing.events);
    if (tracepoints_error < 0)
        json_put(&document, "tracepoints_error",
                 json_sprintf("tracefs cannot be read: %s", strerror(-tracepoints_error)));
    return document;
}
