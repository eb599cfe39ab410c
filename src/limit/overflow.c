#include "limit/overflow.h"

#include <stdlib.h>

#include "limit/algorithm.h"

bool overflow_prepare(struct overflow *overflow, size_t bytes, struct budget *budget) {
    if (overflow->cells == NULL) {
        const size_t count = bytes > sizeof(struct cell) ? bytes / sizeof(struct cell) : 1;
        overflow->cells = calloc(count, sizeof(struct cell));
        if (overflow->cells == NULL) {
            return false;
        }
        overflow->count = count;
        budget_force(budget, count * sizeof(struct cell));
    }
    return true;
}

void overflow_absorb(struct cell *cell, const struct terms *terms, struct state state,
                     int64_t now_us) {
    const bool empty = cell->state.expires_us <= now_us;
    if (terms_are_bucket(terms) && (empty || terms_equal(terms, &cell->terms))) {
        if (bucket_debt(terms, state, now_us) > bucket_debt(terms, cell->state, now_us)) {
            *cell = (struct cell){*terms, state};
        }
        return;
    }
    /* Spends that fade in different ways have no common curve, so the cell holds the larger, whole,
     * until the later has expired. That is what a fixed window does. */
    const uint64_t held = empty ? 0 : algorithm_spent(&cell->terms, cell->state, now_us);
    const uint64_t spent = algorithm_spent(terms, state, now_us);
    *cell = (struct cell){
        {.algorithm = ALGORITHM_FIXED_WINDOW},
        {later_of(cell->state.expires_us, state.expires_us), .spent = held > spent ? held : spent}};
}
