/* Traffic and response times step by step, and on either side of each change of policy. */
#include <math.h>

#include "admin/insight/views.h"

enum { COMPARED_STEPS_MAX = 30 };

json_t *view_flows(const uint64_t flows[static FLOWS]) {
    static const char *const names[FLOWS] = {
        "allowed", "limited", "shed", "denied", "unauthorized", "upstreamOk", "upstreamErrors"};
    json_t *json = json_object();
    for (size_t i = 0; i < FLOWS; i++) {
        json_object_set_new(json, names[i], json_of_count(flows[i]));
    }
    return json;
}

static json_t *view_timing(const struct histogram *histogram) {
    const uint64_t count = histogram_count(histogram);
    if (count == 0) {
        return json_null();
    }
    return json_pack("{sI sI sI}", "meanUs", (json_int_t)(histogram->sum_us / count), "p50Us",
                     llround(histogram_quantile_ns(histogram, 0.5) / MICROSECOND_NS), "p99Us",
                     llround(histogram_quantile_ns(histogram, 0.99) / MICROSECOND_NS));
}

/* The steps from `first` to just before `end`, of which the last may be under way. */
static json_t *view_stretch(const struct recorder *recorder, enum range range, uint64_t first,
                            uint64_t end) {
    static const char *const names[TIMINGS] = {"held", "upstream", "own"};
    const struct activity activity = history_sum(&recorder->lookbacks[range].history, first, end);
    const int64_t from_ns = (int64_t)first * range_step_ns(range);
    const int64_t planned_ns = (int64_t)end * range_step_ns(range);
    const int64_t to_ns = planned_ns < recorder->gathered_ns ? planned_ns : recorder->gathered_ns;
    if (to_ns - from_ns < MILLISECOND_NS && first > 0) {
        return json_null();
    }
    json_t *json = view_flows(activity.flows);
    json_object_set_new(json, "atMs", json_integer(recorder_wall_ms(recorder, from_ns)));
    json_object_set_new(json, "lengthMs", json_integer((to_ns - from_ns) / MILLISECOND_NS));
    for (size_t i = 0; i < TIMINGS; i++) {
        json_object_set_new(json, names[i], view_timing(&activity.timings[i]));
    }
    return json;
}

static uint64_t step_of_change(const struct recorder *recorder, enum range range, uint64_t serial) {
    return (uint64_t)(recorder->changes_ns[serial % POLICY_CHANGES_KEPT] / range_step_ns(range));
}

/* Neither side includes a step in which the policy changed. */
static json_t *view_changes(const struct recorder *recorder, enum range range, uint64_t first,
                            uint64_t end) {
    const uint64_t last = recorder->policies;
    json_t *list = json_array();
    for (uint64_t serial = last > POLICY_CHANGES_KEPT ? last - POLICY_CHANGES_KEPT + 1 : 2;
         serial <= last; serial++) {
        const uint64_t step = step_of_change(recorder, range, serial);
        if (step < first) {
            continue;
        }
        const uint64_t from = step - first > COMPARED_STEPS_MAX ? step - COMPARED_STEPS_MAX : first;
        const uint64_t next = serial < last ? step_of_change(recorder, range, serial + 1) : end;
        const uint64_t to = next - step > COMPARED_STEPS_MAX ? step + 1 + COMPARED_STEPS_MAX : next;
        const int64_t at_ms =
            recorder_wall_ms(recorder, recorder->changes_ns[serial % POLICY_CHANGES_KEPT]);
        json_array_append_new(
            list, json_pack("{sI so? so?}", "atMs", (json_int_t)at_ms, "before",
                            from < step ? view_stretch(recorder, range, from, step) : NULL, "after",
                            step + 1 < to ? view_stretch(recorder, range, step + 1, to) : NULL));
        first = step + 1;
    }
    return list;
}

json_t *view_timeline(const struct recorder *recorder, enum range range) {
    const uint64_t current = (uint64_t)(recorder->gathered_ns / range_step_ns(range));
    const uint64_t first = current > HISTORY_STEPS ? current - HISTORY_STEPS : 0;
    json_t *steps = json_array();
    for (uint64_t step = first; step <= current; step++) {
        json_t *json = view_stretch(recorder, range, step, step + 1);
        json_array_append_new(steps, json_is_null(json) ? NULL : json);
    }
    double coefficient = 0;
    const bool correlated =
        history_correlation(&recorder->lookbacks[range].history, first, current, &coefficient);
    return json_pack("{sI so so so so}", "stepMs",
                     (json_int_t)(range_step_ns(range) / MILLISECOND_NS), "whole",
                     view_stretch(recorder, range, first, current + 1), "steps", steps, "changes",
                     view_changes(recorder, range, first, current + 1), "correlation",
                     correlated ? json_real(coefficient) : json_null());
}
