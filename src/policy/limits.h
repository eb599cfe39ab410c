/* The `limits` section. */
#pragma once

#include "limit/announce.h"
#include "limit/redis/fleet.h"
#include "policy/ban.h"
#include "policy/exempt.h"
#include "policy/key_parts.h"
#include "policy/settlement.h"

/* A limit's own numbers, or a plan's. */
struct policy_rule {
    span plan; /* empty for the limit's own */
    bool unlimited;
    struct rule rule;
    struct rule_settings settings; /* what it was built from, for an override to build on */
    struct announcer announcer;
    const struct policy_rule *shrunk; /* what brownout makes of it, or NULL */
};

struct policy_cost {
    uint64_t amount;             /* with `from`, the default */
    const struct key_part *from; /* or NULL */
};

enum missing_part { MISSING_USES_ADDRESS, MISSING_SKIPS, MISSING_REJECTS };

struct policy_limit {
    size_t index;
    span name;
    struct key_parts key;
    struct policy_cost cost;
    const struct status_set *refund;
    struct policy_settle settle;
    enum missing_part missing;
    enum sync sync;
    unsigned status;
    unsigned brownout; /* a percentage, or 0 */
    bool shadow;
    bool everywhere;
    bool needs_body;
    struct exemptions exempt;
    struct policy_ban ban;
    uint64_t memory; /* bytes */
    struct policy_rule own;
    struct policy_rule *plans;
    size_t plan_count;
    struct name_index plans_by_name;
    span timezone; /* empty for UTC */
    const struct zone *zone;
    size_t route_count; /* that apply it */
};

struct policy_limits {
    struct policy_limit *items;
    size_t count;
    struct name_index by_name; /* ignores letter case */
    struct loaded_zone *zones;
};

/* The rule for a client on `plan`, which may be empty or unknown. */
static inline const struct policy_rule *limit_rule_for(const struct policy_limit *limit,
                                                       span plan) {
    const struct policy_rule *rule = name_index_find(&limit->plans_by_name, plan);
    return rule != NULL ? rule : &limit->own;
}

/* How many values name a key of the limit: one for each part but `global`. */
static inline size_t key_value_count(const struct policy_limit *limit) {
    size_t count = 0;
    for (size_t i = 0; i < limit->key.count; i++) {
        count += limit->key.items[i].kind != PART_GLOBAL;
    }
    return count;
}

setting_reader read_limits; /* struct policy_limits */

void free_zones(struct policy_limits *limits);
