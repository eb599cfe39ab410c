/* An upstream's state, as a pure function of what each tick shows. It rises within a second or two
 * and falls only after seconds of quiet, so that it does not flap. */
#pragma once

#include "base/span.h"

enum overload_state { OVERLOAD_NORMAL, OVERLOAD_STRAINED, OVERLOAD_SEVERE, OVERLOAD_STATES };

/* "normal" and so on. */
span overload_state_word(enum overload_state state);

/* Since the last tick. */
struct strain_signs {
    int64_t max_wait_ns;
    int64_t queue_age_ns;    /* since the queue was last empty */
    int64_t longest_wait_ns; /* of the requests that wait now */
    unsigned arrived;
    unsigned shed;
    unsigned answered;
    unsigned pressured;
    bool brownout_holds_back; /* without it, the load would fill the upstream again */
};

/* It starts zeroed. */
struct strain {
    enum overload_state state;
    int64_t long_since_ns;
    int64_t troubled_ns; /* when there was last a reason for this state */
    /* Sums that fade over about a second. */
    double arrived;
    double shed;
    double answered;
    double pressured;
    int64_t last_tick_ns;
};

/* Returns the reason if the state has changed, or else NULL. */
const char *strain_tick(struct strain *strain, const struct strain_signs *signs, int64_t now_ns);
