/* The numbers of a limit and of its `plans`. */
#pragma once

#include "policy/limits.h"

/* The rows that a limit and a plan share, for a target that starts with struct rule_settings. */
#define RULE_SETTINGS                                                                              \
    {SETTING(struct rule_settings, rate, read_rate), .example = "5/s"},                            \
        {SETTING(struct rule_settings, burst, read_count), .most = COUNT_MAX},                     \
        {SETTING(struct rule_settings, queue, read_count), .most = COUNT_MAX}, {                   \
        SETTING(struct rule_settings, max, read_count), .most = COUNT_MAX                          \
    }

setting_reader read_rate;      /* struct rate */
setting_reader read_algorithm; /* enum algorithm */

/* Completes `settings`, as read from `definition`, and builds the rule from them. */
bool build_own_rule(struct reader *reader, const struct node *definition,
                    struct rule_settings *settings, struct policy_limit *limit);

/* A plan takes what it leaves out from `inherited`. That is NULL if the limit's are faulty. */
bool read_plans(struct reader *reader, const struct node *value, const struct setting *setting,
                const struct rule_settings *inherited, struct policy_limit *limit);

/* Gives each of the limit's rules its brownout form, if the limit has that setting. */
void shrink_rules(struct reader *reader, const struct node *brownout, struct policy_limit *limit);
