#include "cli/sum.h"

#include "cli/counts_table.h"
#include "cli/member.h"

/* Creates the member if it is missing. Like jansson's setters, it fails on a NULL parent. */
static json_t *ensure(json_t *parent, const char *key, json_t *(*create)(void)) {
    if (!json_object_get(parent, key))
        json_object_set_new(parent, key, create());
    return json_object_get(parent, key);
}

static bool add_real(json_t *object, const char *key, double addend) {
    return json_object_set_new(object, key, json_real(member_number(object, key) + addend)) == 0;
}

static bool add_number(json_t *object, const char *key, const json_t *addend) {
    const json_t *total = json_object_get(object, key);
    json_int_t exact;
    if (json_is_real(total) || json_is_real(addend) ||
        __builtin_add_overflow(json_integer_value(total), json_integer_value(addend), &exact))
        return add_real(object, key, json_number_value(addend));
    return json_object_set_new(object, key, json_integer(exact)) == 0;
}

static bool add_values(json_t *total_row, const json_t *row, const char *member, const json_t *units) {
    bool ok = true;
    const char *event;
    json_t *value;
    json_object_foreach(json_object_get(row, member), event, value) {
        json_t *totals = ensure(total_row, member, json_object);
        bool is_level = json_is_true(member_in(units, event, "level"));
        ok &= is_level ? json_object_set(totals, event, value) == 0 : add_number(totals, event, value);
    }
    return ok;
}

/* An event's coverage is the mean over the row's intervals, weighted by their lengths. */
static bool add_coverage(json_t *tally, const json_t *row, double seconds) {
    json_t *covered = ensure(tally, "covered", json_object), *value;
    json_t *coverage = ensure(json_object_get(tally, "row"), "event_coverage", json_object);
    bool ok = add_real(tally, "seconds", seconds);
    double all_seconds = member_number(tally, "seconds");
    const char *event;
    json_object_foreach(json_object_get(row, "counts"), event, value)
        ok &= add_real(covered, event, seconds * row_coverage(row, event));
    json_object_foreach(covered, event, value) {
        /* A probe leaves out the values that had no hit, though it was watching for them. */
        double measured = json_object_get(row, "probe") ? member_number(covered, "hits") : json_number_value(value);
        double ratio = all_seconds > 0 ? measured / all_seconds : row_coverage(row, event);
        ok &= json_object_set_new(coverage, event, json_real(ratio)) == 0;
    }
    return ok;
}

static json_t *ensure_total_row(json_t *tally, json_t *total_rows, json_t *row) {
    if (!json_object_get(tally, "row")) {
        json_t *place = json_copy(row);
        json_object_del(place, "counts");
        json_object_del(place, "scaled");
        json_object_del(place, "metrics");
        json_object_del(place, "withheld");
        json_object_del(place, "event_coverage");
        if (json_array_append_new(total_rows, place) == 0)
            json_object_set(tally, "row", place);
    }
    return json_object_get(tally, "row");
}

static bool add_group(Sum *sum, const char *name, const json_t *group, double seconds) {
    json_t *total = ensure(ensure(sum->document, "groups", json_object), name, json_object), *row;
    json_t *tallies = ensure(sum->tallies, name, json_object), *units = json_object_get(sum->document, "units");
    bool ok = json_object_set_new(total, "state", json_string(member_text(group, "state"))) == 0;
    size_t index;
    json_array_foreach(json_object_get(group, "rows"), index, row) {
        json_t *tally =
            ensure(ensure(tallies, member_text(row, "cgroup"), json_object), row_place(row).text, json_object);
        json_t *total_row = ensure_total_row(tally, ensure(total, "rows", json_array), row);
        ok &= total_row && add_values(total_row, row, "counts", units) && add_values(total_row, row, "scaled", units) &&
              add_coverage(tally, row, seconds);
    }
    return ok;
}

static bool add_gap(json_t *gaps, json_t *gap) {
    size_t index;
    json_t *known;
    json_array_foreach(gaps, index, known)
        if (json_equal(known, gap))
            return true;
    return json_array_append(gaps, gap) == 0;
}

int sum_add(Sum *sum, const json_t *interval) {
    double start = member_number(interval, "start"), end = member_number(interval, "end");
    if (!sum->document) {
        sum->document = json_pack("{sf s[] s{}}", "start", start, "gaps", "units");
        sum->tallies = json_object();
    }
    bool ok = json_object_set_new(sum->document, "end", json_real(end)) == 0;

    size_t index;
    const char *name;
    json_t *value;
    json_array_foreach(json_object_get(interval, "gaps"), index, value)
        ok &= add_gap(json_object_get(sum->document, "gaps"), value);
    json_object_foreach(json_object_get(interval, "units"), name, value)
        ok &= json_object_set(json_object_get(sum->document, "units"), name, value) == 0;
    json_object_foreach(json_object_get(interval, "groups"), name, value)
        ok &= add_group(sum, name, value, MAX(end - start, 0));
    return ok ? 0 : -ENOMEM;
}

void sum_take_metrics(const Sum *sum, const json_t *summary) {
    const char *name;
    json_t *group, *row;
    size_t index;
    if (member_number(summary, "start") > member_number(sum->document, "start"))
        return;
    json_object_foreach(json_object_get(summary, "groups"), name, group)
        json_array_foreach(json_object_get(group, "rows"), index, row) {
            const json_t *tallies = member_in(sum->tallies, name, member_text(row, "cgroup"));
            json_t *total = member_in(tallies, row_place(row).text, "row");
            json_object_set(total, "metrics", json_object_get(row, "metrics"));
            json_object_set(total, "withheld", json_object_get(row, "withheld"));
        }
}

void sum_clear(Sum *sum) {
    json_decref(TAKE(sum->document));
    json_decref(TAKE(sum->tallies));
}
