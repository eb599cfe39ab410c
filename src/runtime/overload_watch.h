/* The control thread's side of overload control: it sets the gates, ticks them and reports. */
#pragma once

#include "runtime/generation.h"

struct overload_watch {
    struct loop *loop;
    const struct generation *generation;
    struct timer next_tick;
};

/* Before the generation is posted. The watch starts zeroed. */
void overload_watch_follow(struct overload_watch *watch, const struct generation *generation,
                           struct loop *loop);
void overload_watch_stop(struct overload_watch *watch);
