/* Which limits a route applies, and whether it can give them what their keys need. */
#pragma once

#include "policy/limits.h"
#include "policy/routes.h"

/* Those with `everywhere`. One more than a route may have is enough to refuse the policy. */
struct universal_limits {
    struct policy_limit *items[DECISION_MAX_CHECKS + 1];
    size_t count;
};

struct universal_limits find_universal_limits(const struct policy_limits *limits);

/* Reads the `limits` in a route's definition, and adds the universal ones. */
void bind_route_limits(struct reader *reader, const struct node *definition,
                       const struct universal_limits *universal, struct policy_route *route);

/* Reports each param:NAME that no route of its limit has. `root` is the document's. */
void check_parameters_exist(struct reader *reader, const struct node *root);

/* The limit that `node` names; or NULL, after a fault. */
struct policy_limit *read_limit_name(struct reader *reader, const struct node *node);
