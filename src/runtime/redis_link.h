/* What a policy's `store` becomes. It is a copy, so it outlives the policy. */
#pragma once

#include "policy/policy.h"
#include "store/redis/store.h"

/* Sets `*link`, to NULL if the policy has no store; or writes to `errors` why it cannot. Nothing is
 * contacted. */
MUST_USE bool redis_link_new(const struct policy *policy, struct redis_link **link, FILE *errors);
void redis_link_free(struct redis_link *link);

/* Opens the control thread's store and turns its loop until Redis has answered or failed to. A
 * Redis that is away is only reported; returns false if one says that the settings are wrong. */
MUST_USE bool redis_link_try(const struct redis_link *link, struct store *store);
