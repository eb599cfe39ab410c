#include "limit/log_ring.h"

#include <stdlib.h>

enum { FIRST_CAPACITY = 4, ALLOCATOR_OVERHEAD_BYTES = 16 };

struct record {
    int64_t time_us;
    uint64_t total; /* of this and all earlier costs; it wraps, and only differences count */
};

struct log_ring {
    size_t first;
    size_t length;
    size_t capacity;
    uint64_t forgotten_total;
    struct record records[];
};

/* A pointer is even, so an odd detail is the cost of a lone record. */
static bool has_ring(struct state state) {
    return state.detail != 0 && state.detail % 2 == 0;
}

static uint64_t lone_cost(struct state state) {
    return state.detail / 2;
}

static struct state lone_record(int64_t expires_us, uint64_t cost) {
    return cost == 0 ? (struct state){0} : (struct state){expires_us, .detail = cost * 2 + 1};
}

static struct record *record_at(struct log_ring *ring, size_t index) {
    const size_t place = ring->first + index;
    return &ring->records[place < ring->capacity ? place : place - ring->capacity];
}

static uint64_t total_before(struct log_ring *ring, size_t index) {
    return index == 0 ? ring->forgotten_total : record_at(ring, index - 1)->total;
}

static uint64_t total_from(struct log_ring *ring, size_t index) {
    return total_before(ring, ring->length) - total_before(ring, index);
}

/* How many records are at or before a time. */
static size_t count_until(struct log_ring *ring, int64_t time_us) {
    size_t low = 0;
    size_t high = 0;
    /* The answer is nearly always 0 or 1, so the search widens from the oldest. */
    while (high < ring->length && record_at(ring, high)->time_us <= time_us) {
        low = high + 1;
        high = 2 * high + 1;
    }
    for (high = high < ring->length ? high : ring->length; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (record_at(ring, middle)->time_us <= time_us) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

uint64_t log_total_after(struct state state, int64_t period_us, int64_t time_us) {
    if (has_ring(state)) {
        return total_from(state.log, count_until(state.log, time_us));
    }
    return state.expires_us - period_us > time_us ? lone_cost(state) : 0;
}

int64_t log_time_leaving(struct state state, int64_t period_us, uint64_t total) {
    if (!has_ring(state)) {
        return state.expires_us - period_us;
    }
    size_t low = 0;
    for (size_t high = state.log->length - 1; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (total_from(state.log, middle + 1) > total) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return record_at(state.log, low)->time_us;
}

void log_forget(struct state state, int64_t time_us) {
    if (has_ring(state)) {
        struct log_ring *ring = state.log;
        const size_t count = count_until(ring, time_us);
        ring->forgotten_total = total_before(ring, count);
        ring->first = (size_t)(record_at(ring, count) - ring->records);
        ring->length -= count;
    }
}

static size_t ring_bytes(size_t capacity) {
    return sizeof(struct log_ring) + capacity * sizeof(struct record);
}

static size_t budgeted_bytes(size_t capacity) {
    return capacity == 0 ? 0 : ring_bytes(capacity) + ALLOCATOR_OVERHEAD_BYTES;
}

/* NULL, with the log as it was, at the cap or if the system `denied` memory. */
OUT_OF_LINE static struct log_ring *grown(struct state state, int64_t period_us,
                                          struct budget *budget, bool *denied) {
    struct log_ring *old = has_ring(state) ? state.log : NULL;
    const size_t old_capacity = old == NULL ? 0 : old->capacity;
    const size_t capacity = old == NULL ? FIRST_CAPACITY : 2 * old_capacity;
    const size_t added_bytes = budgeted_bytes(capacity) - budgeted_bytes(old_capacity);
    /* One key may not crowd out all the others. */
    if (ring_bytes(capacity) > budget_cap(budget) / 3 * 2 || !budget_take(budget, added_bytes)) {
        return NULL;
    }
    struct log_ring *ring = realloc(old, ring_bytes(capacity));
    if (ring == NULL) {
        budget_return(budget, added_bytes);
        *denied = true;
        return NULL;
    }
    if (old_capacity == 0) {
        *ring = (struct log_ring){.length = 1};
        ring->records[0] = (struct record){state.expires_us - period_us, lone_cost(state)};
    }
    memcpy(ring->records + old_capacity, ring->records, ring->first * sizeof(struct record));
    ring->capacity = capacity;
    return ring;
}

static bool has_room(struct state state) {
    return has_ring(state) && state.log->length < state.log->capacity;
}

bool log_add(struct state *state, int64_t period_us, struct moment moment, uint64_t cost) {
    const int64_t now_us = moment.timeline->now_us;
    const bool needs_record = state->expires_us != 0 && state->expires_us != now_us + period_us;
    if (needs_record && !has_room(*state)) {
        bool denied = false;
        struct log_ring *larger = grown(*state, period_us, moment.budget, &denied);
        if (denied) {
            return false;
        }
        if (larger != NULL) {
            state->log = larger;
        }
    }
    const bool appends = needs_record && has_room(*state);
    if (needs_record && !appends) {
        atomic_fetch_add_explicit(&moment.budget->coarsened, 1, memory_order_relaxed);
    }
    if (!has_ring(*state)) {
        const wide total = (wide)lone_cost(*state) + cost;
        *state = lone_record(now_us + period_us, (uint64_t)wide_min(total, SPENT_MAX));
        return true;
    }
    struct log_ring *ring = state->log;
    const uint64_t added = (uint64_t)wide_min(cost, SPENT_MAX - total_from(ring, 0));
    const struct record newest = {now_us, total_before(ring, ring->length) + added};
    ring->length += appends;
    *record_at(ring, ring->length - 1) = newest;
    state->expires_us = now_us + period_us;
    return true;
}

void log_subtract(struct state *state, int64_t period_us, int64_t time_us, uint64_t amount) {
    if (!has_ring(*state)) {
        *state = lone_record(state->expires_us, (uint64_t)wide_excess(lone_cost(*state), amount));
        return;
    }
    struct log_ring *ring = state->log;
    const size_t index = count_until(ring, time_us - 1);
    if (index == ring->length) {
        return;
    }
    const uint64_t cost = record_at(ring, index)->total - total_before(ring, index);
    for (size_t i = index; i < ring->length; i++) {
        record_at(ring, i)->total -= amount < cost ? amount : cost;
    }
    while (ring->length > 0 && total_from(ring, ring->length - 1) == 0) {
        ring->length--;
    }
    state->expires_us =
        ring->length == 0 ? 0 : record_at(ring, ring->length - 1)->time_us + period_us;
}

bool log_export(struct state state, size_t most, struct words *words) {
    if (!has_ring(state)) {
        return false;
    }
    struct log_ring *ring = state.log;
    const size_t count = ring->length < most ? ring->length : most;
    words_add(words, count);
    for (size_t i = 1, start = 0; i <= count; i++) {
        const size_t end = i * ring->length / count;
        const uint64_t record[] = {(uint64_t)record_at(ring, end - 1)->time_us,
                                   total_before(ring, end) - total_before(ring, start)};
        words_add_bytes(words, record, sizeof record);
        start = end;
    }
    return true;
}

void log_free(struct state state, struct budget *budget) {
    if (has_ring(state)) {
        budget_return(budget, budgeted_bytes(state.log->capacity));
        free(state.log);
    }
}
