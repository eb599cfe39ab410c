#include "policy/route_limits.h"

#include "policy/policy.h"

struct universal_limits find_universal_limits(const struct policy_limits *limits) {
    struct universal_limits universal = {0};
    for (size_t i = 0; i < limits->count && universal.count < COUNT_OF(universal.items); i++) {
        if (limits->items[i].everywhere) {
            universal.items[universal.count++] = &limits->items[i];
        }
    }
    return universal;
}

struct policy_limit *read_limit_name(struct reader *reader, const struct node *node) {
    const struct policy_limits *limits = &reader->policy->limits;
    if (node->kind != NODE_TEXT) {
        reject_value(reader, node, &(struct setting){.name = "a route's limits"},
                     "names that are defined under the top-level limits");
        return NULL;
    }
    struct suggestion suggestion = {.written = span_trim(node->text)};
    struct policy_limit *limit = name_index_find(&limits->by_name, suggestion.written);
    if (limit == NULL) {
        for (size_t i = 0; i < limits->count && faults_have_room(&reader->faults); i++) {
            suggestion_offer(&suggestion, limits->items[i].name);
        }
        reject_unknown(reader, node, "limit", &suggestion);
    }
    return limit;
}

/* The key's parts, and then the cost's, which may be NULL. */
static const struct key_part *part_at(const struct policy_limit *limit, size_t position) {
    return position < limit->key.count ? &limit->key.items[position] : limit->cost.from;
}

static void check_credentials(struct reader *reader, const struct node *node,
                              const struct policy_limit *limit, const struct policy_route *route) {
    for (size_t i = 0; !limit->everywhere && i <= limit->key.count; i++) {
        const struct key_part *part = part_at(limit, i);
        if (part == NULL || !part_needs_credentials(part) ||
            (part->kind == PART_CLAIM ? route->auth.jwt : route_identifies(route))) {
            continue;
        }
        faults_add(&reader->faults, node->place,
                   "limit \"%s\" uses %s, which only a verified credential gives; add auth: %s to "
                   "this route",
                   limit->name.data, part->label.data,
                   part->kind == PART_CLAIM     ? "jwt"
                   : part->kind == PART_API_KEY ? "api_key"
                                                : "jwt or auth: api_key");
        return;
    }
}

static bool holds_requests(const struct policy_limit *limit) {
    return limit->own.rule.terms.algorithm == ALGORITHM_LEAKY_BUCKET && !limit->shadow;
}

/* Returns false if the route has the limit already. */
static bool bind_limit(struct reader *reader, const struct node *node, struct policy_limit *limit,
                       struct policy_route *route) {
    struct route_limits *limits = &route->limits;
    const struct policy_limit *holder = NULL;
    for (size_t i = 0; i < limits->count; i++) {
        if (limits->items[i] == limit) {
            return false;
        }
        holder = holds_requests(limits->items[i]) ? limits->items[i] : holder;
    }
    if (holder != NULL && holds_requests(limit)) {
        faults_add(&reader->faults, node->place,
                   "a route has at most one leaky_bucket, and this one has \"%s\" and \"%s\"; give "
                   "one of them another algorithm",
                   holder->name.data, limit->name.data);
    }
    limits->items[limits->count++] = limit;
    limit->route_count++;
    route->needs_body |= limit->needs_body;
    return true;
}

void bind_route_limits(struct reader *reader, const struct node *definition,
                       const struct universal_limits *universal, struct policy_route *route) {
    const struct node *listed = node_get(definition, "limits");
    const struct items names = listed != NULL ? items_of(listed) : (struct items){0};
    route->limits.items = reader_alloc(reader, definition, names.count + universal->count,
                                       sizeof(const struct policy_limit *));
    if (route->limits.items == NULL) {
        return;
    }
    for (size_t i = 0; i < names.count && route->limits.count <= DECISION_MAX_CHECKS; i++) {
        const struct node *name = &names.nodes[i];
        struct policy_limit *limit = read_limit_name(reader, name);
        if (limit != NULL && bind_limit(reader, name, limit, route)) {
            check_credentials(reader, name, limit, route);
        } else if (limit != NULL) {
            faults_add(&reader->faults, name->place, "\"%s\" is listed twice; keep one",
                       limit->name.data);
        }
    }
    for (size_t i = 0; i < universal->count; i++) {
        bind_limit(reader, definition, universal->items[i], route);
    }
    if (route->limits.count > DECISION_MAX_CHECKS) {
        faults_add(&reader->faults, definition->place,
                   "a route has at most 32 limits, those that apply everywhere included");
    }
}

/* A bit for each of the limit's parts that is not a parameter which the route lacks. */
static unsigned parts_supplied(const struct policy_limit *limit, const struct policy_route *route) {
    unsigned supplied = 0;
    for (size_t i = 0; i <= limit->key.count; i++) {
        const struct key_part *part = part_at(limit, i);
        /* A route with no patterns had a fault in its match. */
        bool found = part == NULL || part->kind != PART_PARAM || route->pattern_count == 0;
        for (size_t j = 0; !found && j < route->pattern_count; j++) {
            found = pattern_parameter(&route->patterns[j], part->name) >= 0;
        }
        supplied |= (unsigned)found << i;
    }
    return supplied;
}

void check_parameters_exist(struct reader *reader, const struct node *root) {
    const struct policy *policy = reader->policy;
    unsigned *supplied = reader_alloc(reader, root, policy->limits.count, sizeof *supplied);
    for (size_t i = 0; supplied != NULL && i < policy->routes.count; i++) {
        const struct policy_route *route = &policy->routes.items[i];
        for (size_t j = 0; j < route->limits.count; j++) {
            const struct policy_limit *limit = route->limits.items[j];
            supplied[limit->index] |= parts_supplied(limit, route);
        }
    }
    for (size_t i = 0; supplied != NULL && i < policy->limits.count; i++) {
        const struct policy_limit *limit = &policy->limits.items[i];
        const unsigned lacking = (unsigned)__builtin_ctz(~supplied[i]);
        if (limit->route_count == 0 || lacking > limit->key.count ||
            !faults_have_room(&reader->faults)) {
            continue;
        }
        const struct key_part *part = part_at(limit, lacking);
        const struct node *place = node_get(node_get(node_get(root, "limits"), limit->name.data),
                                            lacking < limit->key.count ? "key" : "cost");
        faults_add(&reader->faults, (place != NULL ? place : root)->place,
                   "limit \"%s\" uses %s, but none of its routes has {%s} in its match",
                   limit->name.data, part->label.data, part->name.data);
    }
}
