#include "replay/report/json.h"

#include "replay/memory.h"
#include "replay/naming.h"
#include "replay/report/report.h"

json_t *json_time(int64_t time_us) {
    return json_string(time_words(time_us, RFC_3339).text);
}

static json_t *json_shown(span text) {
    return json_string(shown(text).text);
}

static json_t *file_to_json(const struct log_survey *survey, uint32_t file) {
    return json_shown(span_of(survey->paths[file]));
}

json_t *survey_to_json(const struct log_survey *survey) {
    json_t *formats = json_object();
    json_t *lines = json_array();
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        if (survey->by_format[i] > 0) {
            json_object_set_new(formats, log_format_name((enum log_format)i),
                                json_count(survey->by_format[i]));
        }
    }
    for (size_t i = 0; i < survey->unreadable && i < UNREADABLE_SHOWN; i++) {
        const struct unreadable_line *line = &survey->first_unreadable[i];
        json_array_append_new(
            lines, json_pack("{so so ss so}", "file", file_to_json(survey, line->place.file),
                             "line", json_count(line->place.line), "problem", line->problem, "text",
                             json_shown((span){line->excerpt, line->excerpt_length})));
    }
    return json_pack("{so so so so so so so}", "requests", json_count(survey->requests),
                     "unreadable", json_count(survey->unreadable), "late", json_count(survey->late),
                     "from", json_time(survey->first_us), "to", json_time(survey->last_us),
                     "formats", formats, "unreadable_lines", lines);
}

json_t *caveats_to_json(const struct caveats *caveats) {
    json_t *list = json_array();
    for (size_t i = 0; i < caveats->count; i++) {
        const struct caveat *caveat = &caveats->items[i];
        json_array_append_new(list,
                              json_pack("{ss? ss}", "limit",
                                        caveat->limit != NULL ? caveat->limit->name.data : NULL,
                                        "text", caveat->text));
    }
    return list;
}

void print_json(FILE *output, json_t *document) {
    json_dumpf(or_exit(document), output, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    fputc('\n', output);
    json_decref(document);
}

/* Where a share belongs. */
struct owner {
    const struct log_survey *survey;
    const struct policy *policy;
    const struct policy_limit *limit; /* NULL if its members are clients */
    bool knows_all_requests;
};

static json_t *member_to_json(const struct owner *owner, const struct member *member) {
    return json_pack("{ss so* so so so so so so}", "key",
                     key_words(owner->policy, owner->limit, member->key).text, "requests",
                     owner->knows_all_requests ? json_count(member->requests) : NULL, "limited",
                     json_count(member->refused), "delayed", json_count(member->delayed), "first",
                     json_time(member->first_touched_us), "last",
                     json_time(member->last_touched_us), "file",
                     file_to_json(owner->survey, member->file), "line", json_count(member->line));
}

static json_t *step_to_json(const struct series *series, size_t index) {
    const struct counts *step = &series->steps[index];
    return json_pack("{so so so so so}", "from", json_time(series_step_start_us(series, index)),
                     "to", json_time(series_step_start_us(series, index + 1)), "requests",
                     json_count(step->requests), "limited", json_count(step->refused), "delayed",
                     json_count(step->delayed));
}

static json_t *share_to_json(const struct owner *owner, const struct share *share) {
    json_t *top = json_array();
    for (size_t i = 0; i < share->roster.ranked_count; i++) {
        json_array_append_new(top, member_to_json(owner, share->roster.ranked[i]));
    }
    return json_pack(
        "{so so so so so* so so so?}", "requests", json_count(share->counts.requests), "limited",
        json_count(share->counts.refused), "delayed", json_count(share->counts.delayed),
        "longest_delay_ms",
        json_count(((uint64_t)share->longest_delay_ns + MILLISECOND_NS - 1) / MILLISECOND_NS),
        "clients", owner->knows_all_requests ? json_count(share->roster.count) : NULL,
        "clients_touched", json_count(share->roster.touched), "top", top, "worst",
        share->roster.touched > 0 ? step_to_json(&share->series, series_worst_step(&share->series))
                                  : NULL);
}

static json_t *limits_to_json(const struct log_survey *survey, const struct trial *trial) {
    const struct policy *policy = trial->tally->policy;
    json_t *list = json_array();
    for (size_t i = 0; i < policy->limits.count; i++) {
        const struct owner owner = {survey, policy, &policy->limits.items[i], true};
        json_t *limit =
            json_pack("{ss ss sb ss}", "name", owner.limit->name.data, "rule",
                      rule_words(&owner.limit->own.rule).text, "shadow", owner.limit->shadow,
                      "certainty", certainty_word(trial->caveats.limits[i]));
        json_object_update_new(limit, share_to_json(&owner, &trial->tally->limits[i].share));
        if (trial->caveats.limits[i] == UNKNOWABLE) {
            json_object_update_new(
                limit, json_pack("{sn sn sn}", "limited", "delayed", "clients_touched"));
        }
        json_array_append_new(list, limit);
    }
    return list;
}

static json_t *routes_to_json(const struct log_survey *survey, const struct tally *tally) {
    const struct owner owner = {survey, tally->policy, NULL, false};
    json_t *list = json_array();
    for (size_t i = 0; i < tally->policy->routes.count; i++) {
        json_t *route = json_pack("{so}", "name", json_shown(tally->policy->routes.items[i].name));
        json_object_update_new(route, share_to_json(&owner, &tally->routes[i]));
        json_array_append_new(list, route);
    }
    return list;
}

static json_t *trial_to_json(const struct log_survey *survey, const struct trial *trial) {
    const struct tally *tally = trial->tally;
    json_t *object = json_pack("{so so}", "policy", json_shown(tally->policy->file), "requests",
                               json_count(survey->requests));
    for (size_t i = 0; i < OUTCOME_COUNT; i++) {
        json_object_set_new(object, request_outcome_word((enum request_outcome)i).data,
                            json_count(tally->outcomes[i]));
    }
    json_t *all = share_to_json(&(struct owner){survey, tally->policy, NULL, true}, &tally->all);
    json_object_update_missing_new(object, all);
    json_t *timeline = json_array();
    for (size_t i = 0; i < tally->all.series.count; i++) {
        json_array_append_new(timeline, step_to_json(&tally->all.series, i));
    }
    json_object_update_new(
        object, json_pack("{so ss so so so so}", "unrouted", json_count(tally->unrouted),
                          "certainty", certainty_word(trial->caveats.overall), "caveats",
                          caveats_to_json(&trial->caveats), "limits", limits_to_json(survey, trial),
                          "routes", routes_to_json(survey, tally), "timeline", timeline));
    return object;
}

void report_json(FILE *output, const struct replay *replay) {
    const struct log_survey *survey = &replay->survey;
    json_t *document = survey_to_json(survey);
    json_object_update_new(document, trial_to_json(survey, &replay->trial));
    if (replay->other_policy != NULL) {
        const struct owner here = {survey, replay->policy, NULL, false};
        const struct owner there = {survey, replay->other_policy, NULL, false};
        json_object_update_new(
            document,
            json_pack("{so so so}", "against", trial_to_json(survey, &replay->other), "only_policy",
                      share_to_json(&here, &replay->refused_only_here), "only_against",
                      share_to_json(&there, &replay->refused_only_there)));
    }
    print_json(output, document);
}
