/* Who is refused most, and who does not wait. */
#include "admin/handlers.h"
#include "admin/insight/views.h"

enum { TOP_COUNT_DEFAULT = 10, TOP_COUNT_MAX = 100 };

bool prepare_view(struct admin_call *call, enum range *range) {
    static const span names[RANGES] = {SPAN_INIT("5m"), SPAN_INIT("1h"), SPAN_INIT("24h")};
    const span written = span_trim(admin_parameter(call, "range"));
    *range = written.length > 0 ? RANGES : RANGE_HOUR;
    for (enum range i = 0; i < RANGES; i++) {
        *range = span_equal_folded(written, names[i]) ? i : *range;
    }
    if (*range == RANGES) {
        return REFUSED(call, 400, "range must be 5m, 1h or 24h, not \"%.*s\"", EXCERPT(written));
    }
    recorder_gather(call->runtime->recorder);
    return true;
}

static json_t *view_list(const struct top_list *list, const char *counted, size_t most) {
    struct top_entry entries[TOP_ENTRIES];
    const size_t count = top_list_rank(list, entries);
    json_t *json = json_array();
    for (size_t i = 0; i < count && i < most; i++) {
        const struct top_label *label = entries[i].label;
        json_array_append_new(json, json_pack("{ss ss ss so}", "kind", label->kind, "name",
                                              label->name, "limit", label->limit, counted,
                                              json_of_count(entries[i].count)));
    }
    return json;
}

json_t *view_top(const struct admin_call *call, enum range range, size_t most) {
    static const char *const names[TOP_KINDS] = {"keys",    "users",     "apiKeys",
                                                 "tenants", "addresses", "impatient"};
    const struct recorder *recorder = call->runtime->recorder;
    const struct lookback *lookback = &recorder->lookbacks[range];
    struct top_list *both = arena_alloc(call->arena, sizeof *both);
    if (both == NULL) {
        return NULL;
    }
    json_t *json =
        json_pack("{sI}", "sinceMs",
                  (json_int_t)recorder_wall_ms(recorder, recorder_recent_from_ns(recorder, range)));
    for (size_t kind = 0; kind < TOP_KINDS; kind++) {
        top_list_clear(both);
        top_list_merge(both, &lookback->tops[(lookback->period + 1) % 2][kind]);
        top_list_merge(both, &lookback->tops[lookback->period % 2][kind]);
        json_object_set_new(json, names[kind],
                            view_list(both, kind == TOP_IMPATIENT ? "early" : "refused", most));
    }
    return json;
}

void handle_top(struct admin_call *call) {
    const span written = span_trim(admin_parameter(call, "count"));
    uint64_t most = TOP_COUNT_DEFAULT;
    enum range range = RANGES;
    if (written.length > 0 && (!span_to_u64(written, &most) || most < 1 || most > TOP_COUNT_MAX)) {
        admin_refuse(call, 400, "count must be a whole number from 1 to %d", TOP_COUNT_MAX);
    } else if (prepare_view(call, &range)) {
        admin_answer_json(call, 200, view_top(call, range, most));
    }
}
