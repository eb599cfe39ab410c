/* Where a policy keeps its state, in plain words. */
#pragma once

#include "policy/policy.h"

/* Says nothing of a policy that has neither a store nor a `sync`. */
void explain_store(FILE *out, const struct policy *policy);
