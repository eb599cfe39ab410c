/* A route's `strip_prefix`. */
#pragma once

#include "policy/routes.h"

/* It comes after the route's match. */
setting_reader read_strip_prefix; /* struct policy_route */

/* The target that the upstream gets, for one that matched the route and has no dot segments. Its
 * data is NULL when memory has run out. */
span route_forwarded_target(const struct policy_route *route, span target, struct arena *arena);
