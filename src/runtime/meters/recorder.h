/* Gathers the workers' meters each second, and keeps their past. The control thread's alone. */
#pragma once

#include "runtime/generation.h"
#include "runtime/meters/meters.h"
#include "runtime/saved_state.h"

enum { POLICY_CHANGES_KEPT = 32 };

/* What is kept for one range. Time is cut into periods of its length, and the last two count. */
struct lookback {
    struct history history;
    uint64_t period;
    struct top_list tops[2][TOP_KINDS]; /* by the period's parity */
};

struct recorder {
    struct loop *loop;
    struct saved_state *saved;
    const struct link *generations;
    struct timer tick;
    struct instant start;
    int64_t gathered_ns; /* since the start, as are `changes_ns` */

    struct shared_meters *shared;
    struct top_list fresh_tops[2][TOP_KINDS]; /* the workers fill one while the other is read */
    struct scores scores;
    struct histogram timings[TIMINGS];
    struct lookback lookbacks[RANGES];

    struct heat_map heat; /* of all routes: their requests, and those that were limited */
    bool heat_is_saved;

    uint64_t policies;                       /* the serial number of the one in force, from 1 */
    int64_t changes_ns[POLICY_CHANGES_KEPT]; /* when each came in, by its serial number */
};

static inline int64_t range_length_ns(enum range range) {
    return (range == RANGE_MINUTES ? 300 : range == RANGE_HOUR ? 3600 : 86400) * SECOND_NS;
}

/* A whole number of seconds. */
static inline int64_t range_step_ns(enum range range) {
    return range_length_ns(range) / HISTORY_STEPS;
}

/* `generations` lists all that are not freed. NULL, with errno set, if it fails. */
struct recorder *recorder_new(struct loop *loop, struct saved_state *saved,
                              const struct link *generations, size_t worker_count);

/* After the workers have ended, and before the last save. It takes NULL. */
void recorder_free(struct recorder *recorder);

/* Gives meters to a generation that is about to come in. Fails when memory has run out. */
MUST_USE bool recorder_equip(struct recorder *recorder, struct generation *generation);

/* Takes in all that the workers have counted until now. */
void recorder_gather(struct recorder *recorder);

/* The wall time of a moment that is given as time since the start. */
int64_t recorder_wall_ms(const struct recorder *recorder, int64_t since_start_ns);

/* Where score_recent and the two periods of top lists begin, as time since the start. */
int64_t recorder_recent_from_ns(const struct recorder *recorder, enum range range);

static inline uint64_t recorder_hour(const struct recorder *recorder) {
    return (uint64_t)(recorder->loop->now.wall_ns / (3600 * SECOND_NS));
}

/* saved_heat.c */
void saved_heat_read(struct recorder *recorder);
MUST_USE bool saved_heat_keep(const struct recorder *recorder);
