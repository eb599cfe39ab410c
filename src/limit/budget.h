/* A table's memory cap, which its shards share. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct budget {
    atomic_size_t cap_bytes;
    atomic_size_t used_bytes;
    atomic_uint_least64_t coarsened; /* see struct table_counters */
    atomic_bool starved;             /* something was denied since the last sweep */
};

static inline size_t budget_cap(const struct budget *budget) {
    return atomic_load_explicit(&budget->cap_bytes, memory_order_relaxed);
}

/* For what a full table needs in order to go on. budget_take leaves a sixteenth of the cap for it.
 */
static inline void budget_force(struct budget *budget, size_t bytes) {
    atomic_fetch_add_explicit(&budget->used_bytes, bytes, memory_order_relaxed);
}

static inline void budget_return(struct budget *budget, size_t bytes) {
    atomic_fetch_sub_explicit(&budget->used_bytes, bytes, memory_order_relaxed);
}

static inline bool budget_take(struct budget *budget, size_t bytes) {
    const size_t most = budget_cap(budget) - budget_cap(budget) / 16;
    size_t used = atomic_load_explicit(&budget->used_bytes, memory_order_relaxed);
    while (used + bytes <= most) {
        if (atomic_compare_exchange_weak(&budget->used_bytes, &used, used + bytes)) {
            return true;
        }
    }
    atomic_store_explicit(&budget->starved, true, memory_order_relaxed);
    return false;
}
