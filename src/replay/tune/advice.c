#include "replay/tune/advice.h"

#include <math.h>

#include "replay/memory.h"
#include "replay/tune/ladder.h"
#include "replay/tune/needs.h"
#include "replay/tune/statistics.h"

#define SHORTEST_LOG_US (10 * SECOND_US)
#define USUAL_HORIZON_US (60 * SECOND_US)

/* The rates of one pass over the requests. Memory grows with this times the keys. */
enum { RATES_AT_ONCE = 11 };

/* A rule is loose if it admits this many times what the proposal does. */
enum { LOOSE_FACTOR = 5 };

struct profile {
    uint32_t key;
    bool in_fitted_part;
    bool in_held_out_part;
    bool is_outlier;
    bool refused_when_held_out; /* this and `refused` are of the latest rehearsal */
    uint64_t refused;
    uint64_t requests;
};

struct study {
    struct demand *demand;
    const struct rule *rule;
    struct advice *advice;
    uint32_t share_ppm;
    double slowest_s;
    struct ladder ladder;
    uint32_t *row_of;
    struct profile *profiles; /* a row for each key that came under the rule */
    size_t rows;
    double *values; /* room for one column */
};

struct choice {
    struct rate rate;
    double capacity;
    double admitted; /* within the horizon */
    double excess_s; /* how much longer than slowest_s it takes to drain */
};

static const struct choice no_choice = {.excess_s = INFINITY};

static void list_keys(struct study *study) {
    struct demand *demand = study->demand;
    study->row_of = zeroed_array(demand->key_count, sizeof *study->row_of);
    study->profiles = zeroed_array(demand->key_count, sizeof *study->profiles);
    memset(study->row_of, 0xff, demand->key_count * sizeof *study->row_of);
    struct sample sample;
    for (demand_rewind(demand); demand_next(demand, &sample);) {
        if (study->row_of[sample.key] == NO_ROW) {
            study->row_of[sample.key] = (uint32_t)study->rows++;
        }
        struct profile *profile = &study->profiles[study->row_of[sample.key]];
        profile->key = sample.key;
        profile->requests++;
        profile->in_fitted_part |= !sample.held_out;
        profile->in_held_out_part |= sample.held_out;
    }
    study->values = zeroed_array(study->rows, sizeof *study->values);
}

static void note_outcome(void *context, const struct sample *sample,
                         const struct outcome *outcome) {
    const struct study *study = context;
    if (!outcome->allowed) {
        struct profile *profile = &study->profiles[study->row_of[sample->key]];
        profile->refused++;
        profile->refused_when_held_out |= sample->held_out;
    }
}

static struct effect rehearse(struct study *study, const struct rule *rule) {
    for (size_t row = 0; row < study->rows; row++) {
        study->profiles[row].refused = 0;
        study->profiles[row].refused_when_held_out = false;
    }
    demand_rehearse(study->demand, rule, note_outcome, study);
    struct effect effect = {0};
    for (size_t row = 0; row < study->rows; row++) {
        const struct profile *profile = &study->profiles[row];
        effect.refused += profile->refused;
        effect.ordinary_touched += profile->refused > 0 && !profile->is_outlier;
        effect.held_out_touched += profile->refused_when_held_out && !profile->is_outlier;
        effect.outliers_touched += profile->refused > 0 && profile->is_outlier;
    }
    return effect;
}

static void set_outliers_apart(struct study *study, const struct needs *needs) {
    const double unit = fmax(study->demand->total_cost / (double)study->demand->count, 1);
    for (size_t column = 0; column < needs->columns; column++) {
        for (size_t row = 0; row < study->rows; row++) {
            study->values[row] = needs->overall[row * needs->columns + column];
        }
        const double fence = outlier_fence(study->values, study->rows, unit);
        for (size_t row = 0; row < study->rows; row++) {
            study->profiles[row].is_outlier |=
                needs->overall[row * needs->columns + column] > fence;
        }
    }
    struct advice *advice = study->advice;
    for (size_t row = 0; row < study->rows; row++) {
        const struct profile *profile = &study->profiles[row];
        advice->outliers += profile->is_outlier;
        advice->ordinary_keys += !profile->is_outlier;
        advice->held_out_keys += !profile->is_outlier && profile->in_held_out_part;
    }
}

/* The capacity that is enough for the share of the ordinary keys. */
static double enough_for_share(const struct study *study, const struct needs *needs, size_t column,
                               bool whole_log) {
    const double *cells = whole_log ? needs->overall : needs->fitted;
    size_t count = 0;
    for (size_t row = 0; row < study->rows; row++) {
        const struct profile *profile = &study->profiles[row];
        if (!profile->is_outlier && (whole_log || profile->in_fitted_part)) {
            study->values[count++] = cells[row * needs->columns + column];
        }
    }
    return count == 0 ? 1 : ranked_value(study->values, count, allowance(count, study->share_ppm));
}

static void consider(const struct study *study, struct choice *best, struct rate rate,
                     double capacity) {
    const double horizon_s = (double)study->advice->horizon_us / (double)SECOND_US;
    struct choice choice = {rate, capacity, capacity, 0};
    if (rule_is_bucket(study->rule)) {
        choice.admitted += rate_per_second(rate) * horizon_s;
        choice.excess_s = fmax((capacity - 1) / rate_per_second(rate) - study->slowest_s, 0);
    }
    /* On a tie the higher rate wins, because it forgives sooner. */
    if (choice.excess_s != best->excess_s   ? choice.excess_s < best->excess_s
        : choice.admitted != best->admitted ? choice.admitted < best->admitted
                                            : rate_per_second(rate) > rate_per_second(best->rate)) {
        *best = choice;
    }
}

static void choose(const struct study *study, const struct needs *needs, bool whole_log,
                   struct choice *best) {
    for (size_t column = 0; column < needs->columns; column++) {
        consider(study, best, needs->rates[column],
                 enough_for_share(study, needs, column, whole_log));
    }
}

/* Tries the rungs around the best so far. */
static void refine(struct study *study, bool whole_log, struct choice *best) {
    if (!rule_is_bucket(study->rule)) {
        return;
    }
    const size_t rung = ladder_find(&study->ladder, rate_per_second(best->rate));
    size_t first = rung > RATES_AT_ONCE / 2 ? rung - RATES_AT_ONCE / 2 : 0;
    first = first + RATES_AT_ONCE > LADDER_RUNGS ? LADDER_RUNGS - RATES_AT_ONCE : first;
    struct needs needs = needs_measure(study->demand, study->row_of, study->rows,
                                       &study->ladder.rungs[first], RATES_AT_ONCE);
    choose(study, &needs, whole_log, best);
    needs_free(&needs);
}

/* The present rate, and for a bucket others from one request in the whole log up to the busiest
 * second's. It finds the outliers, and makes a first choice for the fitted part and for the whole.
 */
static void survey_rates(struct study *study, struct choice *fitted, struct choice *whole) {
    const struct demand *demand = study->demand;
    const double length_s = (double)(demand->last_us - demand->first_us) / (double)SECOND_US;
    const size_t lowest =
        ladder_find(&study->ladder, demand->total_cost / (double)demand->count / length_s);
    const size_t highest = ladder_find(&study->ladder, demand->busiest_second_cost);
    struct rate rates[1 + RATES_AT_ONCE] = {study->rule->rate};
    for (size_t i = 0; i < RATES_AT_ONCE; i++) {
        rates[1 + i] = study->ladder.rungs[lowest + (highest - lowest) * i / (RATES_AT_ONCE - 1)];
    }
    struct needs needs = needs_measure(study->demand, study->row_of, study->rows, rates,
                                       rule_is_bucket(study->rule) ? COUNT_OF(rates) : 1);
    set_outliers_apart(study, &needs);
    study->advice->capacity_needed =
        (uint64_t)fmin(enough_for_share(study, &needs, 0, true), (double)COUNT_MAX);
    choose(study, &needs, false, fitted);
    choose(study, &needs, true, whole);
    needs_free(&needs);
}

/* A choice beyond the engine's range leaves the rule as it is. */
static struct rule rule_of(const struct study *study, struct choice choice) {
    struct rule rule;
    return rule_with(study->rule, choice.rate, choice.capacity, &rule) ? rule : *study->rule;
}

/* After a rehearsal of the present rule. */
static void list_misfits(struct study *study) {
    struct advice *advice = study->advice;
    struct ranking rankings[2] = {{0}, {0}};
    for (uint32_t row = 0; row < study->rows; row++) {
        const struct profile *profile = &study->profiles[row];
        if (profile->is_outlier) {
            ranking_offer(&rankings[0], row, profile->requests, 0);
        } else if (profile->refused > 0) {
            ranking_offer(&rankings[1], row, profile->refused, profile->requests);
        }
    }
    for (const struct ranking *ranking = rankings; ranking < rankings + 2; ranking++) {
        for (size_t i = 0; i < ranking->count; i++) {
            const struct profile *profile = &study->profiles[ranking->items[i].number];
            advice->misfits[advice->misfit_count++] =
                (struct misfit){profile->key, profile->is_outlier, profile->requests,
                                .refused_now = profile->refused};
        }
    }
}

/* After a rehearsal of the proposal. It is the last step, as it renumbers the rows. */
static void fit_misfits(struct study *study) {
    struct advice *advice = study->advice;
    for (size_t i = 0; i < advice->misfit_count; i++) {
        struct misfit *misfit = &advice->misfits[i];
        misfit->refused_by_proposal = study->profiles[study->row_of[misfit->key]].refused;
    }
    memset(study->row_of, 0xff, study->demand->key_count * sizeof *study->row_of);
    for (uint32_t i = 0; i < advice->misfit_count; i++) {
        study->row_of[advice->misfits[i].key] = i;
    }
    /* Nobody gives a partner a lower rate than everyone else's. */
    const bool is_bucket = rule_is_bucket(study->rule);
    const size_t lowest =
        is_bucket ? ladder_find(&study->ladder, rate_per_second(advice->proposal.rate)) : 0;
    const size_t highest = ladder_find(&study->ladder, study->demand->busiest_second_cost);
    struct needs needs = needs_measure(study->demand, study->row_of, advice->misfit_count,
                                       &study->ladder.rungs[lowest],
                                       is_bucket && highest > lowest ? highest - lowest + 1 : 1);
    for (size_t i = 0; i < advice->misfit_count; i++) {
        struct choice best = no_choice;
        for (size_t column = 0; column < needs.columns; column++) {
            consider(study, &best, needs.rates[column], needs.overall[i * needs.columns + column]);
        }
        advice->misfits[i].fitting = rule_of(study, best);
    }
    needs_free(&needs);
}

static void propose(struct study *study) {
    struct advice *advice = study->advice;
    struct choice fitted = no_choice;
    struct choice whole = no_choice;
    survey_rates(study, &fitted, &whole);
    const size_t allowed = allowance(advice->ordinary_keys, study->share_ppm);
    advice->present = rehearse(study, study->rule);
    advice->hurts = advice->present.ordinary_touched > allowed;
    list_misfits(study);

    refine(study, false, &fitted);
    advice->fitted = rule_of(study, fitted);
    advice->check = rehearse(study, &advice->fitted);
    advice->check_passed =
        advice->check.held_out_touched <= allowance(advice->held_out_keys, study->share_ppm);
    advice->widened = advice->check.ordinary_touched > allowed;
    advice->proposal = advice->fitted;
    advice->proposed = advice->check;
    if (advice->widened) {
        refine(study, true, &whole);
        advice->proposal = rule_of(study, whole);
        advice->proposed = rehearse(study, &advice->proposal);
    }
    advice->is_loose = rule_worst_case(study->rule, advice->horizon_us) / LOOSE_FACTOR >=
                       rule_worst_case(&advice->proposal, advice->horizon_us);
    if (advice->misfit_count > 0) {
        fit_misfits(study);
    }
}

static enum evidence weigh_evidence(const struct demand *demand, struct advice *advice) {
    const struct rule *rule = &demand->rule->rule;
    if (rule->capacity == 0) {
        return RULE_IS_A_BAN;
    }
    if (demand->count < TUNE_REQUESTS_MIN) {
        return TOO_FEW_REQUESTS;
    }
    advice->split_us = demand_split_us(demand);
    const int64_t length_us = demand->last_us - demand->first_us;
    const int64_t period_us =
        rule->terms.algorithm == ALGORITHM_CONCURRENCY ? SECOND_US : rule->rate.period_us;
    /* With a horizon near the log's length, one great burst and no rate would look tightest. */
    const int64_t usual_us = length_us >= 4 * USUAL_HORIZON_US
                                 ? USUAL_HORIZON_US
                                 : length_us / 4 / SECOND_US * SECOND_US;
    advice->horizon_us = rule_is_bucket(rule) && usual_us > period_us ? usual_us : period_us;
    return length_us < SHORTEST_LOG_US || length_us < 2 * period_us ? TOO_SHORT : EVIDENCE_ENOUGH;
}

/* A queue must hold nobody longer than the present one may, or a second. A bucket must refill in a
 * quarter of the log, or the log could not show that its rate suffices. */
static double slowest_drain_s(const struct demand *demand) {
    const struct rule *rule = &demand->rule->rule;
    return rule->terms.algorithm == ALGORITHM_LEAKY_BUCKET
               ? fmax((double)(rule->capacity - 1) / rate_per_second(rule->rate), 1)
               : (double)(demand->last_us - demand->first_us) / (double)SECOND_US / 4;
}

void advise(struct demand *demand, uint32_t share_ppm, struct advice *advice) {
    *advice = (struct advice){.demand = demand};
    advice->evidence = weigh_evidence(demand, advice);
    if (advice->evidence != EVIDENCE_ENOUGH) {
        return;
    }
    struct study study = {demand,    &demand->rule->rule,     advice,
                          share_ppm, slowest_drain_s(demand), .ladder = ladder_build()};
    list_keys(&study);
    propose(&study);
    free(study.row_of);
    free(study.profiles);
    free(study.values);
}
