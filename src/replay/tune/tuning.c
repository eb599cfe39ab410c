#include "replay/tune/tuning.h"

#include "replay/memory.h"
#include "replay/naming.h"

static void on_request(struct replay *replay, const struct log_entry *entry) {
    const struct tuning *tuning = OWNER_OF(replay, struct tuning, replay);
    const struct tally *tally = replay->trial.tally;
    const struct pipeline *pipeline = &tally->driver->pipeline;
    const struct entry_facts *facts = &entry->facts;
    /* A refusal that names no limit of this policy is put down to each. */
    const struct policy_limit *refuser =
        facts->refused ? name_index_find(&replay->policy->limits.by_name, entry->texts[ENTRY_LIMIT])
                       : NULL;
    for (size_t i = 0; i < pipeline->check_count && !facts->late; i++) {
        const struct pipeline_check *check = &pipeline->checks[i];
        const struct policy_limit *limit = check->limit;
        struct limit_tuning *tuned = &tuning->limits[limit->index];
        struct sample sample = {facts->time_us, check->cost, .final_cost = final_cost(check, entry),
                                .key = tally->members[i]};
        if (check->rule->rule.terms.algorithm == ALGORITHM_CONCURRENCY) {
            sample.cost = 1;
            sample.duration_us = service_time_us(facts) > 0 ? service_time_us(facts) : 0;
        }
        demand_add(&tuned->demands[check->rule == &limit->own ? 0 : 1 + check->rule - limit->plans],
                   sample);
        backoff_note(&tuned->backoff, sample.key, facts,
                     facts->refused && (refuser == NULL || refuser == limit));
    }
}

bool tuning_run(struct tuning *tuning) {
    const struct policy_limits *limits = &tuning->replay.policy->limits;
    tuning->limits = zeroed_array(limits->count, sizeof *tuning->limits);
    for (size_t i = 0; i < limits->count; i++) {
        const struct policy_limit *limit = &limits->items[i];
        struct limit_tuning *tuned = &tuning->limits[i];
        *tuned = (struct limit_tuning){limit, .rule_count = 1 + limit->plan_count};
        tuned->demands = zeroed_array(tuned->rule_count, sizeof *tuned->demands);
        for (size_t j = 0; j < tuned->rule_count; j++) {
            tuned->demands[j] =
                (struct demand){limit, .rule = j == 0 ? &limit->own : &limit->plans[j - 1]};
        }
    }
    tuning->replay.on_request = on_request;
    if (!replay_run(&tuning->replay)) {
        return false;
    }
    for (size_t i = 0; i < limits->count; i++) {
        struct limit_tuning *tuned = &tuning->limits[i];
        if (tuning->replay.trial.caveats.limits[i] >= STAND_IN) {
            continue;
        }
        tuned->advice = zeroed_array(tuned->rule_count, sizeof *tuned->advice);
        for (size_t j = 0; j < tuned->rule_count; j++) {
            advise(&tuned->demands[j], tuning->share_ppm, &tuned->advice[j]);
        }
    }
    return true;
}

void tuning_release(struct tuning *tuning) {
    for (size_t i = 0; tuning->limits != NULL && i < tuning->replay.policy->limits.count; i++) {
        struct limit_tuning *tuned = &tuning->limits[i];
        for (size_t j = 0; j < tuned->rule_count; j++) {
            demand_free(&tuned->demands[j]);
        }
        free(tuned->demands);
        free(tuned->advice);
        backoff_free(&tuned->backoff);
    }
    free(tuning->limits);
    replay_release(&tuning->replay);
}

struct words tuning_key_words(const struct tuning *tuning, const struct policy_limit *limit,
                              uint32_t key) {
    const struct roster *roster = &tuning->replay.trial.tally->limits[limit->index].share.roster;
    return key_words(tuning->replay.policy, limit, roster->members[key].key);
}

struct words shortfall_words(const struct advice *advice) {
    if (advice == NULL) {
        return words_printf("Too little data: the log lacks what this limit counts; see below.");
    }
    const struct demand *demand = advice->demand;
    switch (advice->evidence) {
    case RULE_IS_A_BAN:
        return words_printf("It refuses everything, so there is nothing to tune.");
    case TOO_FEW_REQUESTS:
        return words_printf("Too little data: %s, and a proposal needs %d.",
                            counted(demand->count, "request").text, TUNE_REQUESTS_MIN);
    default:
        return words_printf("Too little data: its requests cover %s, and a proposal needs two of "
                            "its periods and at least 10 s.",
                            duration_words(demand->last_us - demand->first_us).text);
    }
}
