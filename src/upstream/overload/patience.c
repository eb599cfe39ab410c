#include "upstream/overload/patience.h"

#include <math.h>

#include "base/clock.h"

#define TICK_NS (50 * MILLISECOND_NS)
/* Fewer than this, in share or in number, are only users who changed their minds. */
#define QUITTER_SHARE 0.1
#define QUITTER_COUNT 3
/* A short queue has no quitters, so what they showed is forgotten slowly: by a factor e in this. */
#define FORGET_S 60
/* An answer takes up to this many times the mean. */
#define LATENCY_MARGIN 1.5

bool patience_is_overdue(const struct patience *patience, int64_t in_flight_ns) {
    return (double)in_flight_ns > patience->latency_ns;
}

bool patience_has_many_quitters(const struct patience *patience) {
    return patience->quitters >= fmax(QUITTER_COUNT, QUITTER_SHARE * patience->arrived);
}

bool patience_ends_before_answer(const struct patience *patience, int64_t waited_ns) {
    return patience->lasts_ns > 0 &&
           (double)waited_ns > fmax(patience->lasts_ns - LATENCY_MARGIN * patience->latency_ns,
                                    patience->lasts_ns / 4);
}

void patience_note_quitter(struct patience *patience, int64_t stay_ns) {
    patience->quitters++;
    patience->quitters_stay_ns += (double)stay_ns;
}

/* For the time that the queue took from the client, but no longer than an answer should need. */
void patience_keep_slot(struct patience *patience, int64_t waited_ns) {
    const double keep_ns =
        fmin((double)waited_ns,
             patience->latency_ns > 0 ? LATENCY_MARGIN * patience->latency_ns : INFINITY);
    const unsigned ticks = (unsigned)fmin(fmax(keep_ns, 0) / TICK_NS, LINGER_TICKS_MAX - 1);
    patience->due[(patience->next_tick + ticks) % LINGER_TICKS_MAX]++;
    patience->lingering++;
}

unsigned patience_tick(struct patience *patience, unsigned arrived, double blend) {
    patience->arrived += arrived;
    if (patience_has_many_quitters(patience)) {
        /* No queue is short enough for those who do not even wait for an answer. */
        patience->lasts_ns = fmax(patience->quitters_stay_ns / patience->quitters,
                                  fmax(patience->latency_ns, TICK_NS));
    } else {
        patience->lasts_ns = fmin(patience->lasts_ns * (1 + blend / FORGET_S), (double)INT64_MAX);
    }
    patience->arrived *= 1 - blend;
    patience->quitters *= 1 - blend;
    patience->quitters_stay_ns *= 1 - blend;

    unsigned *due = &patience->due[patience->next_tick++ % LINGER_TICKS_MAX];
    const unsigned freed = *due;
    *due = 0;
    patience->lingering -= freed;
    return freed;
}

int64_t patience_wait_ns(const struct patience *patience, int64_t max_wait_ns) {
    return patience->lasts_ns > 0 && patience->lasts_ns < (double)max_wait_ns
               ? (int64_t)patience->lasts_ns
               : max_wait_ns;
}
