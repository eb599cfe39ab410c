/* Charges whose requests have not ended yet. */
#pragma once

#include "limit/decide.h"
#include "replay/agenda.h"

/* A replay has one clock. */
static inline struct instant instant_at(int64_t time_us) {
    return (struct instant){time_us * MICROSECOND_NS, time_us * MICROSECOND_NS};
}

/* At `end_us` a slot returns, or the charge becomes `final_cost`. */
void flights_add(struct agenda *flights, const struct receipt *receipt, uint64_t final_cost,
                 int64_t end_us);

/* Ends those that end by then. */
void flights_land(struct agenda *flights, int64_t time_us);

/* Before their tables are freed. */
void flights_free(struct agenda *flights);
