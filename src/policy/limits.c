#include "policy/limits.h"

#include "policy/overload.h"
#include "policy/policy.h"
#include "policy/rules.h"

struct loaded_zone {
    span name;
    struct zone *zone;
    struct loaded_zone *next;
};

/* A limit while it is read. */
struct draft {
    struct rule_settings settings;
    struct policy_limit limit;
};

void free_zones(struct policy_limits *limits) {
    for (const struct loaded_zone *loaded = limits->zones; loaded != NULL; loaded = loaded->next) {
        zone_free(loaded->zone);
    }
}

static bool read_timezone(struct reader *reader, const struct node *value,
                          const struct setting *setting, void *field) {
    struct policy_limit *limit = field;
    if (!read_string(reader, value, setting, &limit->timezone)) {
        return false;
    }
    struct loaded_zone **slot = &reader->policy->limits.zones;
    while (*slot != NULL && !span_equal_folded((*slot)->name, limit->timezone)) {
        slot = &(*slot)->next;
    }
    if (*slot == NULL) {
        struct error error;
        struct loaded_zone *loaded = reader_alloc(reader, value, 1, sizeof *loaded);
        if (loaded == NULL) {
            return false;
        }
        *loaded = (struct loaded_zone){limit->timezone, zone_load(limit->timezone, &error), NULL};
        if (loaded->zone == NULL) {
            return FAULT(reader, value, "%s", error.message);
        }
        *slot = loaded;
    }
    limit->zone = (*slot)->zone;
    return true;
}

static const struct setting cost_settings[] = {
    {SETTING(struct policy_cost, from, read_cost_part), .example = "header:X-Cost",
     .required = true},
    {.name = "default",
     .read = read_count,
     .offset = offsetof(struct policy_cost, amount),
     .most = COUNT_MAX},
    {0},
};

static bool read_cost(struct reader *reader, const struct node *value,
                      const struct setting *setting, void *field) {
    struct policy_cost *cost = field;
    return value->kind == NODE_MAP ? read_settings(reader, value, "cost", cost_settings, cost)
                                   : read_count(reader, value, setting, &cost->amount);
}

static const char *const missing_words[] = {
    [MISSING_USES_ADDRESS] = "ip", [MISSING_SKIPS] = "skip", [MISSING_REJECTS] = "reject", NULL};

#define LIMIT_SETTING(member, function)                                                            \
    .name = #member, .read = (function), .offset = offsetof(struct draft, limit.member)

static const struct setting limit_settings[] = {
    RULE_SETTINGS,
    {SETTING(struct rule_settings, algorithm, read_algorithm), .example = "sliding_window"},
    {.name = "timezone",
     .read = read_timezone,
     .offset = offsetof(struct draft, limit),
     .example = "Asia/Seoul"},
    {LIMIT_SETTING(key, read_key), .example = "ip or header:X-Api-Key"},
    {LIMIT_SETTING(missing, read_word), .words = missing_words},
    {LIMIT_SETTING(cost, read_cost), .most = COUNT_MAX},
    {LIMIT_SETTING(refund, read_refund), .example = "[2xx, 404]"},
    {LIMIT_SETTING(settle, read_settle), .example = "json:usage.total_tokens"},
    {.name = "plans"}, /* read last, as they build on the rest */
    {LIMIT_SETTING(exempt, read_exemptions), .example = "[10.0.0.0/8, user:ann]"},
    {LIMIT_SETTING(ban, read_ban)},
    {LIMIT_SETTING(brownout, read_percentage), .example = "50%"},
    {LIMIT_SETTING(everywhere, read_boolean)},
    {LIMIT_SETTING(shadow, read_boolean)},
    {LIMIT_SETTING(sync, read_sync)},
    {LIMIT_SETTING(status, read_unsigned), .least = 400, .most = 599},
    {LIMIT_SETTING(memory, read_size), .example = "256MB", .least = TABLE_MIN_MEMORY,
     .most = UINT64_C(1) << 40},
    {0},
};

/* A fault in some other setting must not hide one in the numbers. */
static bool numbers_are_readable(struct reader *reader, const struct node *definition) {
    static const struct setting number_settings[] = {
        RULE_SETTINGS, {SETTING(struct rule_settings, algorithm, read_algorithm)}, {0}};
    struct reader silent = {.arena = reader->arena, .policy = reader->policy};
    struct rule_settings ignored = {0};
    /* With neither of these, one of them is probably the misspelt key. */
    bool readable = node_get(definition, "rate") != NULL || node_get(definition, "max") != NULL;
    for (const struct setting *row = number_settings; row->name != NULL; row++) {
        const struct node *value = node_get(definition, row->name);
        readable &= value == NULL || row->read(&silent, value, row, (char *)&ignored + row->offset);
    }
    arena_release(&silent.faults.arena);
    return readable;
}

static void check_timezone_is_used(struct reader *reader, const struct node *definition,
                                   const struct policy_limit *limit) {
    bool used = limit->own.rule.terms.calendar != CALENDAR_NONE;
    for (size_t i = 0; i < limit->plan_count; i++) {
        used |= limit->plans[i].rule.terms.calendar != CALENDAR_NONE;
    }
    if (limit->zone != NULL && !used) {
        faults_add(&reader->faults, node_get(definition, "timezone")->place,
                   "timezone is for a fixed_window of one day, week or month, such as rate: "
                   "100/day with no burst; remove it");
    }
}

static void check_ban(struct reader *reader, const struct node *definition,
                      const struct policy_limit *limit) {
    bool tells_clients_apart = limit->key.count == 0;
    for (size_t i = 0; i < limit->key.count; i++) {
        const enum part_kind kind = limit->key.items[i].kind;
        tells_clients_apart |= kind != PART_GLOBAL && kind != PART_ROUTE && kind != PART_METHOD &&
                               kind != PART_HOST && kind != PART_PATH;
    }
    if (limit->ban.duration_ns > 0 && !tells_clients_apart) {
        faults_add(&reader->faults, node_get(definition, "ban")->place,
                   "this key is shared by all clients, so a ban would shut out everyone; add ip or "
                   "user to it");
    }
}

static void read_limit(struct reader *reader, const struct node *definition,
                       struct policy_limit *limit) {
    struct draft draft = {.limit = *limit};
    const bool sound = definition->kind == NODE_TEXT
                           ? read_rate(reader, definition, limit_settings, &draft.settings.rate)
                           : read_settings(reader, definition, "a limit", limit_settings, &draft);
    *limit = draft.limit;
    draft.settings.zone = limit->zone;
    bool built = (sound || numbers_are_readable(reader, definition)) &&
                 build_own_rule(reader, definition, &draft.settings, limit);
    const struct node *plans = node_get(definition, "plans");
    if (plans != NULL) {
        const struct setting row = {.name = "plans", .example = "{pro: {rate: 50/s}}"};
        built &= read_plans(reader, plans, &row, built ? &draft.settings : NULL, limit);
    }
    if (built) {
        check_timezone_is_used(reader, definition, limit);
        check_sync(reader, definition, limit->sync, &limit->own.rule);
        shrink_rules(reader, node_get(definition, "brownout"), limit);
    }
    if (limit->own.rule.terms.algorithm == ALGORITHM_CONCURRENCY) {
        limit->cost = (struct policy_cost){.amount = 1};
        if (limit->refund != NULL || limit->settle.source != SETTLES_NEVER) {
            faults_add(
                &reader->faults,
                node_get(definition, limit->refund != NULL ? "refund" : "settle")->place,
                "a concurrency slot returns when its request ends; remove refund and settle");
        }
    }
    check_ban(reader, definition, limit);
    limit->needs_body = limit->cost.from != NULL && limit->cost.from->kind == PART_BODY;
    for (size_t i = 0; i < limit->key.count; i++) {
        limit->needs_body |= limit->key.items[i].kind == PART_BODY;
    }
}

bool read_limits(struct reader *reader, const struct node *value, const struct setting *setting,
                 void *field) {
    struct policy_limits *limits = field;
    const size_t faults_before = reader->faults.count;
    const size_t count = count_named(reader, value, setting);
    limits->items = reader_alloc(reader, value, count, sizeof *limits->items);
    limits->by_name.ignores_case = true;
    for (size_t i = 0; limits->items != NULL && i < count; i++) {
        struct policy_limit *limit = &limits->items[limits->count];
        *limit = (struct policy_limit){.index = limits->count,
                                       .name = SPAN("limit"),
                                       .key = default_key(),
                                       .cost.amount = 1,
                                       .status = 429,
                                       .memory = TABLE_DEFAULT_MEMORY};
        limits->count +=
            read_new_name(reader, node_key(value, i), "limit", &limits->by_name, &limit->name) &&
            reader_index(reader, value, &limits->by_name, limit->name, limit);
        read_limit(reader, node_value(value, i), limit);
    }
    return reader->faults.count == faults_before;
}
