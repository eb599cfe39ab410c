/* A count that one thread raises and any may read. Raising it is a plain addition, with no lock. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct counter {
    _Atomic uint64_t value;
};

static inline uint64_t counter_read(const struct counter *counter) {
    return atomic_load_explicit(&counter->value, memory_order_relaxed);
}

static inline void counter_add(struct counter *counter, uint64_t amount) {
    atomic_store_explicit(&counter->value, counter_read(counter) + amount, memory_order_relaxed);
}
