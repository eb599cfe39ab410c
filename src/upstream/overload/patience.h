/* Clients whose own timeouts are shorter than max_wait. Unheeded, they would all reach the head of
 * the queue just as they give up, and each would free its slot for one more wasted request. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { LINGER_TICKS_MAX = 64 };

/* It starts zeroed. */
struct patience {
    double lasts_ns;   /* how long clients stay, or 0 until many have left */
    double latency_ns; /* of recent answers */
    /* Sums that fade over a second. */
    double arrived;
    double quitters;
    double quitters_stay_ns;
    /* Slots whose clients have gone: in all, and by the tick that frees them. */
    unsigned lingering;
    unsigned due[LINGER_TICKS_MAX];
    unsigned next_tick;
};

static inline void patience_note_answer(struct patience *patience, int64_t latency_ns) {
    patience->latency_ns +=
        ((double)latency_ns - patience->latency_ns) / (patience->latency_ns > 0 ? 16 : 1);
}

/* Whether an answer should have come after so long in flight. */
bool patience_is_overdue(const struct patience *patience, int64_t in_flight_ns);

/* A client has left unanswered, so long after it came, and the load is to blame. */
void patience_note_quitter(struct patience *patience, int64_t stay_ns);

bool patience_has_many_quitters(const struct patience *patience);

/* Whether a request that is sent after such a wait would be answered to nobody. */
bool patience_ends_before_answer(const struct patience *patience, int64_t waited_ns);

/* Takes over the slot of a quitter that had waited so long for it. */
void patience_keep_slot(struct patience *patience, int64_t waited_ns);

/* `blend` is the tick's length in seconds, at most 1. Returns how many slots are free again. */
unsigned patience_tick(struct patience *patience, unsigned arrived, double blend);

/* The longest wait that is of use. */
int64_t patience_wait_ns(const struct patience *patience, int64_t max_wait_ns);
