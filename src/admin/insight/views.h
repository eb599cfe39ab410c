/* The recorder's figures as JSON. Each function returns NULL when memory has run out. */
#pragma once

#include "admin/call.h"

/* Reads the query's `range`, and gathers. If it fails it has answered the call. */
bool prepare_view(struct admin_call *call, enum range *range);

/* top.c: an object with a list of each kind, of at most `most` entries. */
json_t *view_top(const struct admin_call *call, enum range range, size_t most);

/* timeline.c: the steps, the changes of policy among them, and the correlation. */
json_t *view_timeline(const struct recorder *recorder, enum range range);

/* An object with a member for each flow. */
json_t *view_flows(const uint64_t flows[static FLOWS]);

static inline json_t *json_of_count(uint64_t count) {
    return json_integer((json_int_t)count);
}
