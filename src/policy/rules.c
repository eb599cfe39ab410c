#include "policy/rules.h"

bool read_rate(struct reader *reader, const struct node *value, const struct setting *setting,
               void *field) {
    struct error error;
    if (value->kind != NODE_TEXT) {
        return reject_value(reader, value, setting, "COUNT/PERIOD");
    }
    return rate_parse(value->text, field, &error) || FAULT(reader, value, "%s", error.message);
}

bool read_algorithm(struct reader *reader, const struct node *value, const struct setting *setting,
                    void *field) {
    struct error error;
    if (value->kind != NODE_TEXT) {
        return reject_value(reader, value, setting, "an algorithm's name");
    }
    return algorithm_parse(value->text, field, &error) || FAULT(reader, value, "%s", error.message);
}

static void note_given(const struct node *definition, struct rule_settings *settings) {
    settings->has_rate |= definition->kind == NODE_TEXT || node_get(definition, "rate") != NULL;
    settings->has_burst |= node_get(definition, "burst") != NULL;
    settings->has_queue |= node_get(definition, "queue") != NULL;
    settings->has_max |= node_get(definition, "max") != NULL;
}

static bool build_rule(struct reader *reader, const struct node *definition,
                       const struct rule_settings *settings, span limit_name,
                       struct policy_rule *rule) {
    struct rule_error fault;
    if (!rule_build(settings, &rule->rule, &fault)) {
        const struct node *culprit = node_get(definition, fault.setting);
        return FAULT(reader, culprit != NULL ? culprit : definition, "%s", fault.error.message);
    }
    rule->settings = *settings;
    announcer_init(&rule->announcer, limit_name, &rule->rule);
    return true;
}

bool build_own_rule(struct reader *reader, const struct node *definition,
                    struct rule_settings *settings, struct policy_limit *limit) {
    note_given(definition, settings);
    return build_rule(reader, definition, settings, limit->name, &limit->own);
}

static const struct setting plan_settings[] = {RULE_SETTINGS, {0}};

static bool read_plan(struct reader *reader, const struct node *definition,
                      const struct rule_settings *inherited, span limit_name,
                      struct policy_rule *plan) {
    struct rule_settings settings = inherited != NULL ? *inherited : (struct rule_settings){0};
    if (definition->kind == NODE_TEXT &&
        span_equal_folded(span_trim(definition->text), SPAN("unlimited"))) {
        plan->unlimited = true;
        return true;
    }
    if (definition->kind == NODE_TEXT
            ? !read_rate(reader, definition, plan_settings, &settings.rate)
            : !read_settings(reader, definition, "a plan", plan_settings, &settings)) {
        return false;
    }
    note_given(definition, &settings);
    return inherited != NULL && build_rule(reader, definition, &settings, limit_name, plan);
}

bool read_plans(struct reader *reader, const struct node *value, const struct setting *setting,
                const struct rule_settings *inherited, struct policy_limit *limit) {
    const size_t faults_before = reader->faults.count;
    const size_t count = count_named(reader, value, setting);
    limit->plans = reader_alloc(reader, value, count, sizeof *limit->plans);
    limit->plans_by_name.ignores_case = true;
    for (size_t i = 0; limit->plans != NULL && i < count; i++) {
        struct policy_rule *plan = &limit->plans[limit->plan_count];
        if (read_new_name(reader, node_key(value, i), "plan", &limit->plans_by_name, &plan->plan) &&
            reader_index(reader, value, &limit->plans_by_name, plan->plan, plan)) {
            limit->plan_count++;
            read_plan(reader, node_value(value, i), inherited, limit->name, plan);
        }
    }
    return reader->faults.count == faults_before;
}

void shrink_rules(struct reader *reader, const struct node *brownout, struct policy_limit *limit) {
    for (size_t i = 0; limit->brownout > 0 && i <= limit->plan_count; i++) {
        struct policy_rule *rule = i < limit->plan_count ? &limit->plans[i] : &limit->own;
        struct policy_rule *shrunk =
            rule->unlimited ? NULL : reader_alloc(reader, brownout, 1, sizeof *shrunk);
        struct rule_error fault;
        if (shrunk == NULL) {
            continue;
        }
        if (!rule_scale(&rule->rule, limit->brownout, 100, &shrunk->rule, &fault)) {
            faults_add(&reader->faults, brownout->place, "%s", fault.error.message);
            return;
        }
        shrunk->plan = rule->plan;
        announcer_init(&shrunk->announcer, limit->name, &shrunk->rule);
        rule->shrunk = shrunk;
    }
}
