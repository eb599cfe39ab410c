#include "replay/tune/needs.h"

#include <math.h>

#include "replay/memory.h"

bool rule_with(const struct rule *model, struct rate rate, double capacity, struct rule *rule) {
    const enum algorithm algorithm = model->terms.algorithm;
    const uint64_t count = (uint64_t)fmin(fmax(capacity, 1), (double)COUNT_MAX);
    struct rule_settings settings = {.algorithm = algorithm,
                                     .has_rate = algorithm != ALGORITHM_CONCURRENCY,
                                     .has_burst = algorithm == ALGORITHM_TOKEN_BUCKET,
                                     .has_queue = algorithm == ALGORITHM_LEAKY_BUCKET,
                                     .has_max = algorithm == ALGORITHM_CONCURRENCY,
                                     .rate = rate,
                                     .zone = model->zone};
    if (settings.has_burst) {
        settings.burst = count;
    } else if (settings.has_queue) {
        settings.queue = count - 1;
    } else if (settings.has_max) {
        settings.max = count;
    } else {
        settings.rate = (struct rate){count, 1, model->rate.period_us, model->rate.calendar};
    }
    struct rule_error fault;
    return rule_build(&settings, rule, &fault);
}

struct measurement {
    struct needs needs;
    const uint32_t *row_of;
    uint64_t capacity;
};

static void note_usage(void *context, const struct sample *sample, const struct outcome *outcome) {
    const struct measurement *measurement = context;
    const struct needs *needs = &measurement->needs;
    const uint32_t row = measurement->row_of[sample->key];
    if (row != NO_ROW) {
        needs->overall[row] =
            fmax(needs->overall[row], (double)(measurement->capacity - outcome->remaining));
        needs->fitted[row] = sample->held_out ? needs->fitted[row] : needs->overall[row];
    }
}

/* Under a rule too large to refuse anything, the engine itself says how much is in use. */
static void measure_with_engine(struct demand *demand, struct measurement *measurement) {
    const struct rule *model = &demand->rule->rule;
    struct rule boundless = *model;
    for (uint64_t capacity = COUNT_MAX;
         capacity > 0 && !rule_with(model, model->rate, (double)capacity, &boundless);) {
        capacity /= 10;
    }
    measurement->capacity = boundless.capacity;
    demand_rehearse(demand, &boundless, note_usage, measurement);
}

/* A bucket with no bottom, at every rate in one pass: its greatest debt is the least burst that
 * refuses nothing. As in the engine, one token is a period's microseconds, so the sums are whole.
 */
static void measure_buckets(struct demand *demand, const uint32_t *row_of, struct needs *needs) {
    const size_t columns = needs->columns;
    const size_t cells = needs->rows * columns;
    double *debts = zeroed_array(cells, sizeof *debts);
    int64_t *latest_us = zeroed_array(needs->rows, sizeof *latest_us);
    double *tokens = zeroed_array(columns, sizeof *tokens);
    double *refills = zeroed_array(columns, sizeof *refills);
    for (size_t i = 0; i < columns; i++) {
        tokens[i] = (double)needs->rates[i].period_us * (double)needs->rates[i].divisor;
        refills[i] = (double)needs->rates[i].count;
    }
    struct sample sample;
    bool holding_out = false;
    for (demand_rewind(demand); demand_next(demand, &sample);) {
        const size_t row = row_of[sample.key];
        if (sample.held_out && !holding_out) {
            memcpy(needs->fitted, needs->overall, cells * sizeof *needs->fitted);
            holding_out = true;
        }
        if (row == NO_ROW) {
            continue;
        }
        const double elapsed_us = (double)(sample.time_us - latest_us[row]);
        double *debt = &debts[row * columns];
        double *greatest = &needs->overall[row * columns];
        latest_us[row] = sample.time_us;
        for (size_t i = 0; i < columns; i++) {
            const double left = debt[i] - elapsed_us * refills[i];
            const double charged = (left > 0 ? left : 0) + (double)sample.cost * tokens[i];
            greatest[i] = charged > greatest[i] ? charged : greatest[i];
            debt[i] = (left > 0 ? left : 0) + (double)sample.final_cost * tokens[i];
        }
    }
    for (size_t i = 0; i < cells; i++) {
        needs->overall[i] = ceil(needs->overall[i] / tokens[i % columns]);
        needs->fitted[i] = ceil(needs->fitted[i] / tokens[i % columns]);
    }
    free(debts);
    free(latest_us);
    free(tokens);
    free(refills);
}

struct needs needs_measure(struct demand *demand, const uint32_t *row_of, size_t rows,
                           const struct rate *rates, size_t columns) {
    struct measurement measurement = {.needs = {rates, columns, rows,
                                                zeroed_array(rows * columns, sizeof(double)),
                                                zeroed_array(rows * columns, sizeof(double))},
                                      .row_of = row_of};
    if (rule_is_bucket(&demand->rule->rule)) {
        measure_buckets(demand, row_of, &measurement.needs);
    } else {
        measure_with_engine(demand, &measurement);
    }
    return measurement.needs;
}

void needs_free(struct needs *needs) {
    free(needs->overall);
    free(needs->fitted);
}
