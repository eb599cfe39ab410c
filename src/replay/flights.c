#include "replay/flights.h"

#include "replay/memory.h"

struct flight {
    struct receipt receipt;
    uint64_t final_cost;
};

void flights_add(struct agenda *flights, const struct receipt *receipt, uint64_t final_cost,
                 int64_t end_us) {
    if (receipt->table != NULL &&
        (final_cost != receipt->cost || receipt->terms.algorithm == ALGORITHM_CONCURRENCY)) {
        struct flight *flight = or_exit(malloc(sizeof *flight));
        *flight = (struct flight){*receipt, final_cost};
        agenda_add(flights, end_us, flight);
    }
}

void flights_land(struct agenda *flights, int64_t time_us) {
    while (flights->count > 0 && agenda_next_us(flights) <= time_us) {
        const struct appointment end = agenda_take(flights);
        struct flight *flight = end.subject;
        receipt_settle(&flight->receipt, flight->final_cost, instant_at(end.time_us));
        free(flight);
    }
}

void flights_free(struct agenda *flights) {
    for (size_t i = 0; i < flights->count; i++) {
        free(flights->items[i].subject);
    }
    agenda_free(flights);
}
