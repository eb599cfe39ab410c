/* /api/stats: all that the dashboard shows, in one answer. */
#include <limits.h>
#include <unistd.h>

#include "admin/handlers.h"
#include "admin/insight/exposition.h"
#include "admin/insight/views.h"
#include "admin/orders.h"

enum { ROWS_MAX = 100, TOP_SHOWN = 10 };

struct row {
    const struct score *score;
    struct score_counts counts;
    uint64_t refused;
    uint64_t requests;
};

static struct row row_of(const struct score *score, enum range range) {
    struct row row = {.score = score, .counts = score_recent(score, range)};
    const uint64_t *of = row.counts.of;
    if (score->kind == SCORE_OF_ROUTE) {
        row.refused = of[FLOW_LIMITED] + of[FLOW_SHED];
        row.requests = row.refused + of[FLOW_ALLOWED] + of[FLOW_DENIED] + of[FLOW_UNAUTHORIZED];
    } else {
        row.refused = of[LIMIT_REFUSED] + of[LIMIT_WOULD_REFUSE];
        row.requests = row.refused + of[LIMIT_ALLOWED];
    }
    return row;
}

static int compare_rows(const void *a, const void *b) {
    const struct row *left = a;
    const struct row *right = b;
    if (left->refused != right->refused) {
        return left->refused < right->refused ? 1 : -1;
    }
    if (left->requests != right->requests) {
        return left->requests < right->requests ? 1 : -1;
    }
    return strcmp(left->score->name.data, right->score->name.data);
}

static json_t *view_row(const struct admin_call *call, const struct row *row) {
    const uint64_t *of = row->counts.of;
    const struct policy_limit *limit =
        name_index_find(&call->policy->limits.by_name, row->score->name);
    json_t *json = row->score->kind == SCORE_OF_ROUTE
                       ? view_flows(of)
                       : json_pack("{so so so sb}", "allowed", json_of_count(of[LIMIT_ALLOWED]),
                                   "refused", json_of_count(of[LIMIT_REFUSED]), "wouldRefuse",
                                   json_of_count(of[LIMIT_WOULD_REFUSE]), "shadow",
                                   limit != NULL && limit->shadow);
    json_object_set_new(json, "name", json_of_text(row->score->name));
    return json;
}

/* Those that had requests, the most refusing first. */
static json_t *view_rows(const struct admin_call *call, enum score_kind kind, enum range range) {
    const struct link *scores = &call->runtime->recorder->scores.all;
    size_t count = 0;
    LIST_FOR_EACH (link, scores) {
        count++;
    }
    struct row *rows = arena_calloc(call->arena, count, sizeof *rows);
    if (rows == NULL) {
        return NULL;
    }
    count = 0;
    LIST_FOR_EACH (link, scores) {
        rows[count] = row_of(OWNER_OF(link, struct score, link), range);
        count += rows[count].score->kind == kind && rows[count].requests > 0;
    }
    qsort(rows, count, sizeof *rows, compare_rows);
    json_t *list = json_array();
    for (size_t i = 0; i < count && i < ROWS_MAX; i++) {
        json_array_append_new(list, view_row(call, &rows[i]));
    }
    return list;
}

static json_t *view_retries(const struct recorder *recorder, enum range range) {
    struct score_counts sum = {0};
    LIST_FOR_EACH (link, &recorder->scores.all) {
        const struct score *score = OWNER_OF(link, struct score, link);
        const struct score_counts recent = score_recent(score, range);
        for (size_t i = 0; score->kind == SCORE_OF_LIMIT && i < SCORE_COUNTERS; i++) {
            sum.of[i] += recent.of[i];
        }
    }
    return json_pack("{so so so}", "early", json_of_count(sum.of[LIMIT_RETRIED_EARLY]),
                     "punctualAllowed", json_of_count(sum.of[LIMIT_RETRIED_AND_PASSED]),
                     "punctualRefused", json_of_count(sum.of[LIMIT_RETRIED_IN_VAIN]));
}

/* `map` may be NULL. */
static json_t *view_heat(const struct heat_map *map, uint64_t this_hour) {
    json_t *list = json_array();
    for (uint64_t age = HEAT_MAP_HOURS; map != NULL && age-- > 0;) {
        const struct heat_cell cell = heat_map_at(map, this_hour - age);
        if (cell.requests > 0) {
            json_array_append_new(list, json_pack("{so so so}", "atMs",
                                                  json_of_count(cell.hour * 3600 * 1000),
                                                  "requests", json_of_count(cell.requests), "dry",
                                                  json_of_count(cell.dry)));
        }
    }
    return list;
}

static json_t *view_instance(const struct recorder *recorder) {
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    return json_pack("{so? ss sI sI}", "host", json_of_text(span_of(host)), "version",
                     HEADGATE_VERSION, "startedAtMs", (json_int_t)recorder_wall_ms(recorder, 0),
                     "nowMs", (json_int_t)recorder_wall_ms(recorder, recorder->gathered_ns));
}

void handle_stats(struct admin_call *call) {
    const struct recorder *recorder = call->runtime->recorder;
    const span name = admin_parameter(call, "limit");
    const struct policy_limit *limit = name.length > 0 ? find_limit(call, name) : NULL;
    enum range range = RANGES;
    if ((name.length > 0 && limit == NULL) || !prepare_view(call, &range)) {
        return;
    }
    const struct heat_map *heat =
        limit != NULL ? call->generation->meters->limits[limit->index]->heat : &recorder->heat;
    struct exposition health = {.json = json_object()};
    expose_health(&health, call);
    admin_answer_json(call, 200,
                      json_pack("{so so so so so so so so}", "instance", view_instance(recorder),
                                "routes", view_rows(call, SCORE_OF_ROUTE, range), "limits",
                                view_rows(call, SCORE_OF_LIMIT, range), "top",
                                view_top(call, range, TOP_SHOWN), "timeline",
                                view_timeline(recorder, range), "heat",
                                view_heat(heat, recorder_hour(recorder)), "retries",
                                view_retries(recorder, range), "health", health.json));
}
