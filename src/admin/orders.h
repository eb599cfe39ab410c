/* What the endpoints for overrides and for bans share. Each that fails has answered the call. */
#pragma once

#include "admin/call.h"

/* Reads the body's `for` and `reason` into the order, and puts it in force. */
bool place_order(struct admin_call *call, struct order *order);

/* Lifts the order with that id, and copies it, as it was, to `lifted`. */
bool lift_order(struct admin_call *call, uint64_t id, struct order *lifted);

/* NULL, after answering, if no limit has the name. */
const struct policy_limit *find_limit(struct admin_call *call, span name);
