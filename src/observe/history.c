#include "observe/history.h"

#include <math.h>

#include "base/macros.h"

static void merge(struct activity *total, const struct activity *part) {
    for (size_t i = 0; i < FLOWS; i++) {
        total->flows[i] += part->flows[i];
    }
    for (size_t i = 0; i < TIMINGS; i++) {
        histogram_merge(&total->timings[i], &part->timings[i]);
    }
}

static const struct activity *activity_at(const struct history *history, uint64_t step) {
    static const struct activity none;
    const struct history_step *kept = &history->steps[step % COUNT_OF(history->steps)];
    return kept->number == step ? &kept->activity : &none;
}

void history_add(struct history *history, uint64_t step, const struct activity *activity) {
    struct history_step *kept = &history->steps[step % COUNT_OF(history->steps)];
    if (kept->number != step) {
        *kept = (struct history_step){.number = step};
    }
    merge(&kept->activity, activity);
}

struct activity history_sum(const struct history *history, uint64_t first, uint64_t end) {
    struct activity total = {0};
    for (uint64_t step = first; step < end; step++) {
        merge(&total, activity_at(history, step));
    }
    return total;
}

bool history_correlation(const struct history *history, uint64_t first, uint64_t end,
                         double *coefficient) {
    /* Welford's way, which loses nothing to large counts. */
    double count = 0;
    double mean_refused = 0;
    double mean_failed = 0;
    double spread_refused = 0;
    double spread_failed = 0;
    double together = 0;
    for (uint64_t step = first; step < end; step++) {
        const uint64_t *flows = activity_at(history, step)->flows;
        const double refused = (double)(flows[FLOW_LIMITED] + flows[FLOW_SHED]) - mean_refused;
        const double failed = (double)flows[FLOW_UPSTREAM_ERROR] - mean_failed;
        count++;
        mean_refused += refused / count;
        mean_failed += failed / count;
        const double share = (count - 1) / count;
        spread_refused += refused * refused * share;
        spread_failed += failed * failed * share;
        together += refused * failed * share;
    }
    if (count < 3 || spread_refused == 0 || spread_failed == 0) {
        return false;
    }
    *coefficient = together / sqrt(spread_refused * spread_failed);
    return true;
}
