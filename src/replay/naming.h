/* Who a request is from, and keys and rules in words. */
#pragma once

#include "pipeline/pipeline.h"
#include "replay/words.h"

/* A client is an API key or a user where a route knows of one, and otherwise an address. The bytes
 * lie in the pipeline's arena. An address has those of a limit's key that is just `ip`. */
span client_key(const struct pipeline *pipeline);

/* A key of the limit; or with no limit, a client. Values that may be secret are hashed. */
struct words key_words(const struct policy *policy, const struct policy_limit *limit, span key);

/* The parts of the key for which the client's address stands in, a bit for each. */
unsigned key_missing_parts(const struct policy_limit *limit, span key);

/* "ip" or "user, route". */
struct words key_parts_words(const struct policy_limit *limit);

/* As a policy has it: "5/s", "0.5/s" or "5/15min". */
struct words rate_words(struct rate rate);

/* "5/s, burst 20" or "100/day, fixed_window". */
struct words rule_words(const struct rule *rule);
