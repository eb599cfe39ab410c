/* A route's `match` and `host`. */
#pragma once

#include "policy/routes.h"

/* Reads "GET /users/{id}", or a list of such, into a pattern for each method and path. */
setting_reader read_match; /* struct policy_route */

/* Repeats the route's patterns for each host. It comes after read_match. */
setting_reader read_hosts; /* struct policy_route */
