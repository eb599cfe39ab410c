#include "replay/report/json.h"

#include "replay/memory.h"
#include "replay/naming.h"
#include "replay/tune/statistics.h"
#include "replay/tune/tuning.h"

/* In the policy's own terms. */
static json_t *rule_to_json(const struct rule *rule) {
    const enum algorithm algorithm = rule->terms.algorithm;
    const bool has_queue = algorithm == ALGORITHM_LEAKY_BUCKET && rule->capacity > 0;
    return json_pack(
        "{ss so* so* so* so*}", "algorithm", algorithm_name(algorithm), "rate",
        algorithm != ALGORITHM_CONCURRENCY ? json_string(rate_words(rule->rate).text) : NULL,
        "burst", algorithm == ALGORITHM_TOKEN_BUCKET ? json_count(rule->capacity) : NULL, "queue",
        has_queue ? json_count(rule->capacity - 1) : NULL, "max",
        algorithm == ALGORITHM_CONCURRENCY ? json_count(rule->capacity) : NULL);
}

static json_t *effect_to_json(const struct advice *advice, const struct rule *rule,
                              const struct effect *effect) {
    return json_pack("{so so so so}", "limited", json_count(effect->refused), "ordinary_touched",
                     json_count(effect->ordinary_touched), "outliers_touched",
                     json_count(effect->outliers_touched), "worst_case",
                     json_count(rule_worst_case(rule, advice->horizon_us) & INT64_MAX));
}

static json_t *check_to_json(const struct advice *advice) {
    const size_t count = advice->held_out_keys;
    const size_t touched = advice->check.held_out_touched;
    return json_pack("{so so so so so? sb sb}", "fitted", rule_to_json(&advice->fitted), "from",
                     json_time(advice->split_us), "keys", json_count(count), "touched",
                     json_count(touched), "untouched_at_least",
                     count > 0 ? json_real(share_lower_bound(count - touched, count)) : NULL,
                     "passed", advice->check_passed, "widened", advice->widened);
}

static json_t *misfits_to_json(const struct tuning *tuning, const struct advice *advice) {
    json_t *list = json_array();
    for (size_t i = 0; i < advice->misfit_count; i++) {
        const struct misfit *misfit = &advice->misfits[i];
        json_array_append_new(
            list, json_pack("{ss sb so so so so}", "key",
                            tuning_key_words(tuning, advice->demand->limit, misfit->key).text,
                            "outlier", misfit->is_outlier, "requests", json_count(misfit->requests),
                            "limited_now", json_count(misfit->refused_now), "limited_by_proposal",
                            json_count(misfit->refused_by_proposal), "would_fit",
                            rule_to_json(&misfit->fitting)));
    }
    return list;
}

static json_t *advice_to_json(const struct tuning *tuning, const struct limit_tuning *tuned,
                              size_t index) {
    const struct demand *demand = &tuned->demands[index];
    const struct advice *advice = tuned->advice != NULL ? &tuned->advice[index] : NULL;
    json_t *object = json_pack(
        "{ss so so}", "name", index == 0 ? tuned->limit->name.data : shown(demand->rule->plan).text,
        "requests", json_count(demand->count), "current", rule_to_json(&demand->rule->rule));
    if (advice == NULL || advice->evidence != EVIDENCE_ENOUGH) {
        json_object_update_new(
            object, json_pack("{sn ss}", "proposal", "reason", shortfall_words(advice).text));
        return object;
    }
    json_object_update_new(
        object,
        json_pack("{so so so sb sb so so so so so}", "proposal", rule_to_json(&advice->proposal),
                  "ordinary_keys", json_count(advice->ordinary_keys), "outliers",
                  json_count(advice->outliers), "too_tight", advice->hurts, "too_loose",
                  advice->is_loose, "horizon_s", json_real((double)advice->horizon_us / 1e6), "now",
                  effect_to_json(advice, &demand->rule->rule, &advice->present), "as_proposed",
                  effect_to_json(advice, &advice->proposal, &advice->proposed), "check",
                  check_to_json(advice), "misfits", misfits_to_json(tuning, advice)));
    return object;
}

static json_t *backoff_to_json(const struct tuning *tuning, const struct limit_tuning *tuned) {
    const struct backoff_summary summary = backoff_summarise(&tuned->backoff);
    if (summary.refusals == 0) {
        return json_null();
    }
    json_t *worst = json_array();
    for (size_t i = 0; i < summary.worst.count; i++) {
        const uint32_t key = summary.worst.items[i].number;
        const struct conduct *conduct = &tuned->backoff.keys[key];
        json_array_append_new(
            worst, json_pack("{ss so so}", "key", tuning_key_words(tuning, tuned->limit, key).text,
                             "refusals", json_count(conduct->refusals), "early_retries",
                             json_count(conduct->early_retries)));
    }
    return json_pack("{so so so so}", "refusals", json_count(summary.refusals), "keys_refused",
                     json_count(summary.refused_keys), "keys_not_waiting",
                     json_count(summary.impatient_keys), "top", worst);
}

static json_t *limit_to_json(const struct tuning *tuning, const struct limit_tuning *tuned) {
    json_t *object = advice_to_json(tuning, tuned, 0);
    json_t *plans = json_array();
    for (size_t i = 1; i < tuned->rule_count; i++) {
        if (!tuned->demands[i].rule->unlimited) {
            json_array_append_new(plans, advice_to_json(tuning, tuned, i));
        }
    }
    json_object_set_new(object, "backoff", backoff_to_json(tuning, tuned));
    json_object_set_new(object, "plans", plans);
    return object;
}

static json_t *yaml_to_json(const struct tuning *tuning) {
    char *text = NULL;
    size_t length = 0;
    FILE *stream = or_exit(open_memstream(&text, &length));
    const bool any = tuning_print_yaml(stream, tuning);
    fclose(stream);
    json_t *yaml = any ? json_stringn(text, length) : NULL;
    free(text);
    return yaml;
}

void tuning_print_json(FILE *output, const struct tuning *tuning) {
    json_t *document = survey_to_json(&tuning->replay.survey);
    json_t *limits = json_array();
    for (size_t i = 0; i < tuning->replay.policy->limits.count; i++) {
        json_array_append_new(limits, limit_to_json(tuning, &tuning->limits[i]));
    }
    json_object_update_new(document,
                           json_pack("{sf so so so?}", "share",
                                     (double)tuning->share_ppm / PARTS_PER_MILLION, "caveats",
                                     caveats_to_json(&tuning->replay.trial.caveats), "limits",
                                     limits, "yaml", yaml_to_json(tuning)));
    print_json(output, document);
}
