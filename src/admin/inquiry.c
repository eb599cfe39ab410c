#include "admin/inquiry.h"

#include <inttypes.h>

#include "observe/notice.h"
#include "pipeline/key_text.h"
#include "runtime/order_json.h"

/* As a policy would write it. */
static json_t *describe_rate(const struct rate *rate) {
    static const struct {
        const char *name;
        int64_t length_us;
    } units[] = {
        {"month", 30 * DAY_US},  {"week", 7 * DAY_US}, {"day", DAY_US}, {"h", 3600 * SECOND_US},
        {"min", 60 * SECOND_US}, {"s", SECOND_US},     {"ms", 1000},    {"us", 1}};
    size_t unit = rate->calendar == CALENDAR_MONTH ? 0 : rate->calendar == CALENDAR_WEEK ? 1 : 2;
    while (rate->period_us % units[unit].length_us != 0) {
        unit++;
    }
    const int64_t multiple = rate->period_us / units[unit].length_us;
    return json_sprintf("%.16g/%.0" PRId64 "%s", (double)rate->count / (double)rate->divisor,
                        multiple == 1 ? 0 : multiple, units[unit].name);
}

static void set(json_t *object, const char *name, json_t *value) {
    if (value != NULL) {
        json_object_set_new(object, name, value);
    }
}

json_t *describe_limit(const struct policy_limit *limit, const struct policy_rule *rule) {
    json_t *parts = json_array();
    for (size_t i = 0; i < limit->key.count; i++) {
        json_array_append_new(parts, json_of_text(limit->key.items[i].label));
    }
    json_t *json = json_pack("{ss so}", "limit", limit->name.data, "keyParts", parts);
    set(json, "shadow", limit->shadow ? json_true() : NULL);
    set(json, "plan", json_of_text(rule->plan));
    if (rule->unlimited) {
        set(json, "unlimited", json_true());
        return json;
    }
    set(json, "algorithm", json_string(algorithm_name(rule->rule.terms.algorithm)));
    set(json, "rate", rule->settings.has_rate ? describe_rate(&rule->rule.rate) : NULL);
    set(json, "capacity", json_integer((json_int_t)rule->rule.capacity));
    return json;
}

static json_t *describe_order(const struct inquiry *inquiry, const struct inquired_key *asked,
                              enum order_kind kind) {
    const struct order *order =
        order_book_find(inquiry->call->runtime->desk.book, kind, asked->limit->name, asked->key);
    return order != NULL ? order_to_json(order) : NULL;
}

static json_t *describe_key(const struct inquiry *inquiry, const struct inquired_key *asked) {
    const struct profile *profile = &inquiry->profile;
    const struct outcome *outcome = &inquiry->outcome;
    const struct policy_limit *limit = asked->limit;
    json_t *json = describe_limit(limit, asked->rule);
    const struct order about =
        order_about_key(ORDER_OVERRIDE, inquiry->call->policy, limit, asked->key);
    set(json, "key", json_of_text(span_of(about.label)));
    set(json, "override", describe_order(inquiry, asked, ORDER_OVERRIDE));
    set(json, "ban", describe_order(inquiry, asked, ORDER_BAN_KEY));
    if (asked->strained != NULL) {
        set(json, "brownout",
            json_pack("{ss si sI}", "upstream", asked->strained->name.data, "percent",
                      (int)limit->brownout, "capacity",
                      (json_int_t)asked->rule->shrunk->rule.capacity));
    }
    if (json_object_get(json, "override") != NULL &&
        asked->rule == limit_rule_for(limit, profile->identity.plan)) {
        set(json, "overrideUnfit", json_true());
    }
    if (is_exempt(&limit->exempt, profile->has_address ? &profile->address : NULL,
                  &profile->identity)) {
        set(json, "exempt", json_true());
    }
    if (asked->rule->unlimited) {
        set(json, "remaining", json_null());
    } else if (inquiry->charge.verdict == VERDICT_UNAVAILABLE) {
        set(json, "unavailable", json_true());
    } else {
        set(json, "remaining", json_integer((json_int_t)outcome->remaining));
        set(json, "retryAfterSec",
            outcome->retry_after_ns == RETRY_NEVER
                ? json_null()
                : json_integer((json_int_t)seconds_to_wait(outcome->retry_after_ns)));
        set(json, "resetAfterSec", json_integer((json_int_t)seconds_to_wait(outcome->reset_ns)));
    }
    return json;
}

static void end_charge(struct inquiry *inquiry) {
    if (inquiry->charging) {
        inquiry->charging = false;
        store_end(&inquiry->call->runtime->store, &inquiry->charge, CHARGE_KEPT);
    }
}

static void on_call_end(struct admin_call *call) {
    struct inquiry *inquiry = call->context;
    end_charge(inquiry);
    json_decref(inquiry->reports);
}

struct inquiry *inquiry_new(struct admin_call *call, const struct profile *profile, size_t most) {
    struct inquiry *inquiry = arena_alloc(call->arena, sizeof *inquiry);
    struct inquired_key *keys = arena_calloc(call->arena, most, sizeof *keys);
    if (inquiry == NULL || keys == NULL) {
        admin_answer_json(call, 503, NULL);
        return NULL;
    }
    *inquiry = (struct inquiry){.call = call,
                                .profile = *profile,
                                .keys = keys,
                                .action = CHARGE_PEEK,
                                .reports = json_array()};
    call->context = inquiry;
    call->on_end = on_call_end;
    return inquiry;
}

/* The upstream of one of the limit's routes that is not normal now, or NULL. */
static const struct policy_upstream *strained_upstream(const struct admin_call *call,
                                                       const struct policy_limit *limit) {
    for (size_t i = 0; i < call->policy->routes.count; i++) {
        const struct policy_route *route = &call->policy->routes.items[i];
        const bool is_strained =
            route->upstream != NULL &&
            gate_state(call->generation->gates[route->upstream->index]) != OVERLOAD_NORMAL;
        for (size_t j = 0; is_strained && j < route->limits.count; j++) {
            if (route->limits.items[j] == limit) {
                return route->upstream;
            }
        }
    }
    return NULL;
}

void inquiry_add(struct inquiry *inquiry, const struct policy_limit *limit, span key) {
    const struct policy_rule *base = limit_rule_for(limit, inquiry->profile.identity.plan);
    const struct policy_rule *rule = rule_under_orders(inquiry->call->runtime->desk.book, limit,
                                                       base, key, inquiry->call->arena);
    rule = rule != NULL ? rule : base;
    inquiry->keys[inquiry->count++] = (struct inquired_key){
        limit, key, rule, rule->shrunk != NULL ? strained_upstream(inquiry->call, limit) : NULL};
}

static void log_action(const struct inquiry *inquiry, const struct inquired_key *asked) {
    char author[ADMIN_AUTHOR_MAX];
    char action[48] = "reset";
    if (inquiry->action == CHARGE_CREDIT) {
        snprintf(action, sizeof action, "credited %" PRIu64 " to", inquiry->amount);
    }
    const struct order about =
        order_about_key(ORDER_OVERRIDE, inquiry->call->policy, asked->limit, asked->key);
    notice("%s: %s %s \"%s\"", admin_author(inquiry->call, author), action, about.limit,
           about.label);
}

static bool is_acting(const struct inquiry *inquiry) {
    return inquiry->action != CHARGE_PEEK && !inquiry->acted;
}

/* Returns false if it has answered the call. */
static bool take_result(struct inquiry *inquiry) {
    const struct inquired_key *asked = &inquiry->keys[inquiry->next];
    end_charge(inquiry);
    if (inquiry->charge.verdict == VERDICT_NO_MEMORY) {
        return REFUSED(inquiry->call, 503, "The limit's table is full, or memory has run out");
    }
    if (is_acting(inquiry) && inquiry->charge.verdict == VERDICT_UNAVAILABLE) {
        return REFUSED(inquiry->call, 503,
                       "Redis did not answer; look at the key before trying again");
    }
    if (is_acting(inquiry)) {
        log_action(inquiry, asked);
        inquiry->acted = true;
    } else {
        json_array_append_new(inquiry->reports, describe_key(inquiry, asked));
        inquiry->acted = false;
        inquiry->next++;
    }
    return true;
}

static void on_decided(struct charge *charge) {
    struct inquiry *inquiry = OWNER_OF(charge, struct inquiry, charge);
    if (take_result(inquiry)) {
        inquiry_run(inquiry);
    }
}

/* Returns whether the store has answered already. */
static bool ask_store(struct inquiry *inquiry) {
    const struct inquired_key *asked = &inquiry->keys[inquiry->next];
    const struct policy_limit *limit = asked->limit;
    struct ledger *ledger = inquiry->call->generation->ledgers[limit->index];
    const struct policy_rule *rule = asked->strained != NULL ? asked->rule->shrunk : asked->rule;
    inquiry->check =
        (struct store_check){.ledger = ledger,
                             .rule = rule->unlimited ? &limit->own.rule : &rule->rule,
                             .key = asked->key,
                             .sync = limit->sync,
                             .fingerprint = ledger_look_ahead(ledger, asked->key),
                             .cost = is_acting(inquiry) ? inquiry->amount : limit->cost.amount};
    inquiry->charge = (struct charge){.purpose = is_acting(inquiry) ? inquiry->action : CHARGE_PEEK,
                                      .checks = &inquiry->check,
                                      .count = 1,
                                      .outcomes = &inquiry->outcome,
                                      .arena = inquiry->call->arena,
                                      .on_decided = on_decided};
    inquiry->charging = true;
    return store_decide(&inquiry->call->runtime->store, &inquiry->charge);
}

void inquiry_run(struct inquiry *inquiry) {
    while (inquiry->next < inquiry->count) {
        if (!ask_store(inquiry) || !take_result(inquiry)) {
            return;
        }
    }
    inquiry->on_done(inquiry, json_incref(inquiry->reports));
}
