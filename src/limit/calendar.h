/* Where windows end. */
#pragma once

#include "limit/rule.h"

/* The first edge of the rule's windows after a wall time: a multiple of its period since the Unix
 * epoch, or the start of the next day, week or month in its zone. */
int64_t calendar_next_edge_us(const struct rule *rule, int64_t wall_us);
