/* The settings of overload control: an upstream's `max_concurrency`, a route's `priority`, the
 * top-level `plans`, and a limit's `brownout`. */
#pragma once

#include "policy/reader.h"

struct max_concurrency {
    bool automatic;
    unsigned count; /* 0 if automatic, or not set */
};

enum priority { PRIORITY_LOW = -1, PRIORITY_NORMAL, PRIORITY_CRITICAL };

setting_reader read_max_concurrency; /* struct max_concurrency */
setting_reader read_priority;        /* enum priority */
setting_reader read_plan_priorities; /* struct name_index, from a plan to an int: its step */
setting_reader read_percentage;      /* unsigned, from 1 to 99 */

/* A route's priority, a step higher or lower if the plan says so. */
enum priority priority_for_plan(enum priority priority, const struct name_index *plans, span plan);
