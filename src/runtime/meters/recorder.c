#include "runtime/meters/recorder.h"

#include <stdlib.h>

enum { HEAT_SAVE_INTERVAL_S = 5 };

static void add_heat(struct recorder *recorder, struct heat_map *map, uint64_t requests,
                     uint64_t dry) {
    if (map != NULL && requests > 0) {
        heat_map_add(map, recorder_hour(recorder), requests, dry);
        recorder->heat_is_saved = false;
    }
}

static void gather_scores(struct recorder *recorder, uint64_t flows[static FLOWS]) {
    LIST_FOR_EACH (link, &recorder->scores.all) {
        struct score *score = OWNER_OF(link, struct score, link);
        const struct score_counts rise = score_gather(score, recorder->scores.worker_count);
        const uint64_t dry = rise.of[LIMIT_REFUSED] + rise.of[LIMIT_WOULD_REFUSE];
        if (score->kind == SCORE_OF_LIMIT && rise.of[LIMIT_ALLOWED] + dry > 0) {
            add_heat(recorder, score_heat(score), rise.of[LIMIT_ALLOWED] + dry, dry);
        }
        for (size_t i = 0; score->kind == SCORE_OF_ROUTE && i < FLOWS; i++) {
            flows[i] += rise.of[i];
        }
    }
    uint64_t requests = 0;
    for (size_t i = FLOW_ALLOWED; i <= FLOW_UNAUTHORIZED; i++) {
        requests += flows[i];
    }
    add_heat(recorder, &recorder->heat, requests, flows[FLOW_LIMITED]);
}

static void gather_timings(struct recorder *recorder, struct histogram rises[static TIMINGS]) {
    for (size_t i = 0; i < TIMINGS; i++) {
        for (size_t worker = 0; worker < recorder->scores.worker_count; worker++) {
            histogram_gather(&rises[i], &recorder->shared->workers[worker].timings[i]);
        }
        histogram_subtract(&rises[i], &recorder->timings[i]);
        histogram_merge(&recorder->timings[i], &rises[i]);
    }
}

static void gather_tops(struct recorder *recorder) {
    struct shared_meters *shared = recorder->shared;
    struct top_list *fresh = shared->tops;
    lock_acquire(&shared->lock);
    shared->tops = recorder->fresh_tops[fresh == recorder->fresh_tops[0]];
    lock_release(&shared->lock);
    for (size_t kind = 0; kind < TOP_KINDS; kind++) {
        for (size_t range = 0; range < RANGES; range++) {
            struct lookback *lookback = &recorder->lookbacks[range];
            top_list_merge(&lookback->tops[lookback->period % 2][kind], &fresh[kind]);
        }
        top_list_clear(&fresh[kind]);
    }
}

static void start_next_period(struct recorder *recorder, enum range range) {
    struct lookback *lookback = &recorder->lookbacks[range];
    lookback->period++;
    for (size_t kind = 0; kind < TOP_KINDS; kind++) {
        top_list_clear(&lookback->tops[lookback->period % 2][kind]);
    }
    LIST_FOR_EACH (link, &recorder->scores.all) {
        struct score *score = OWNER_OF(link, struct score, link);
        score->at_previous_start[range] = score->at_period_start[range];
        score->at_period_start[range] = score->total;
    }
}

/* Ticks fall on the edges of steps, so all that is new belongs to the step of the last gathering.
 */
void recorder_gather(struct recorder *recorder) {
    struct activity activity = {0};
    gather_scores(recorder, activity.flows);
    gather_timings(recorder, activity.timings);
    gather_tops(recorder);
    const int64_t now_ns = recorder->loop->now.monotonic_ns - recorder->start.monotonic_ns;
    for (enum range range = 0; range < RANGES; range++) {
        struct lookback *lookback = &recorder->lookbacks[range];
        history_add(&lookback->history, (uint64_t)(recorder->gathered_ns / range_step_ns(range)),
                    &activity);
        while (lookback->period < (uint64_t)(now_ns / range_length_ns(range))) {
            start_next_period(recorder, range);
        }
    }
    recorder->gathered_ns = now_ns;
}

static uint64_t oldest_policy_in_use(const struct recorder *recorder) {
    uint64_t oldest = recorder->policies;
    LIST_FOR_EACH (link, recorder->generations) {
        const struct meters *meters = OWNER_OF(link, struct generation, link)->meters;
        oldest = meters != NULL && meters->serial < oldest ? meters->serial : oldest;
    }
    return oldest;
}

static void on_tick(struct timer *timer) {
    struct recorder *recorder = OWNER_OF(timer, struct recorder, tick);
    recorder_gather(recorder);
    scores_prune(&recorder->scores, oldest_policy_in_use(recorder));
    if (!recorder->heat_is_saved && recorder->gathered_ns / SECOND_NS % HEAT_SAVE_INTERVAL_S == 0) {
        recorder->heat_is_saved = saved_heat_keep(recorder);
    }
    loop_set_timer(recorder->loop, timer, SECOND_NS - recorder->gathered_ns % SECOND_NS);
}

struct recorder *recorder_new(struct loop *loop, struct saved_state *saved,
                              const struct link *generations, size_t worker_count) {
    const size_t size = sizeof(struct shared_meters) + worker_count * sizeof(struct worker_meters);
    struct shared_meters *shared = aligned_alloc(alignof(struct shared_meters), size);
    struct recorder *recorder = calloc(1, sizeof *recorder);
    if (shared != NULL) {
        memset(shared, 0, size);
    }
    if (shared == NULL || recorder == NULL || !hash_secret_generate(&shared->secret)) {
        free(shared);
        free(recorder);
        return NULL;
    }
    shared->tops = recorder->fresh_tops[0];
    recorder->shared = shared;
    recorder->loop = loop;
    recorder->saved = saved;
    recorder->generations = generations;
    recorder->start = loop->now;
    recorder->scores.worker_count = worker_count;
    list_init(&recorder->scores.all);
    saved_heat_read(recorder);
    recorder->heat_is_saved = true;
    recorder->tick.on_due = on_tick;
    loop_set_timer(loop, &recorder->tick, SECOND_NS);
    return recorder;
}

void recorder_free(struct recorder *recorder) {
    if (recorder == NULL) {
        return;
    }
    recorder_gather(recorder);
    recorder->heat_is_saved = recorder->heat_is_saved || saved_heat_keep(recorder);
    loop_cancel_timer(recorder->loop, &recorder->tick);
    scores_prune(&recorder->scores, UINT64_MAX);
    free(recorder->shared);
    free(recorder);
}

static bool attach(struct recorder *recorder, enum score_kind kind, span name,
                   struct score **score) {
    *score = scores_find(&recorder->scores, kind, name);
    if (*score != NULL) {
        (*score)->last_policy = recorder->policies + 1;
    }
    return *score != NULL;
}

bool recorder_equip(struct recorder *recorder, struct generation *generation) {
    const struct policy *policy = generation->policy;
    struct meters *meters = arena_alloc(&generation->arena, sizeof *meters);
    struct score **scores = arena_calloc(
        &generation->arena, policy->routes.count + policy->limits.count, sizeof(struct score *));
    if (meters == NULL || scores == NULL) {
        return false;
    }
    *meters = (struct meters){.shared = recorder->shared,
                              .serial = recorder->policies + 1,
                              .routes = scores,
                              .limits = scores + policy->routes.count};
    bool attached = attach(recorder, SCORE_OF_ROUTE, SPAN("(none)"), &meters->unrouted) &&
                    attach(recorder, SCORE_OF_ROUTE, SPAN("(service)"), &meters->service);
    for (size_t i = 0; attached && i < policy->routes.count; i++) {
        attached =
            attach(recorder, SCORE_OF_ROUTE, policy->routes.items[i].name, &meters->routes[i]);
    }
    for (size_t i = 0; attached && i < policy->limits.count; i++) {
        attached =
            attach(recorder, SCORE_OF_LIMIT, policy->limits.items[i].name, &meters->limits[i]);
    }
    if (attached) {
        generation->meters = meters;
        recorder->changes_ns[++recorder->policies % POLICY_CHANGES_KEPT] =
            recorder->loop->now.monotonic_ns - recorder->start.monotonic_ns;
    }
    return attached;
}

int64_t recorder_wall_ms(const struct recorder *recorder, int64_t since_start_ns) {
    const struct instant now = recorder->loop->now;
    return (now.wall_ns - (now.monotonic_ns - recorder->start.monotonic_ns) + since_start_ns) /
           MILLISECOND_NS;
}

int64_t recorder_recent_from_ns(const struct recorder *recorder, enum range range) {
    const uint64_t period = recorder->lookbacks[range].period;
    return period == 0 ? 0 : (int64_t)(period - 1) * range_length_ns(range);
}
