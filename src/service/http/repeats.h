/* The requests that forward-auth has lately allowed, by nginx's id for them, for every worker. A
 * newcomer takes the place of another, which at worst is charged a second time. */
#pragma once

#include <stdatomic.h>

#include "base/clock.h"
#include "base/siphash.h"

enum { REPEATS_KEPT = 1 << 18, REPEAT_TIME_MASK = 0xffff, REPEAT_WINDOW_S = 120 };

struct repeats {
    struct hash_secret secret;
    _Atomic uint64_t entries[REPEATS_KEPT]; /* a fingerprint's top, then the second it was seen */
};

static inline uint64_t repeat_entry(uint64_t fingerprint, struct instant now) {
    return (fingerprint & ~(uint64_t)REPEAT_TIME_MASK) |
           ((uint64_t)(now.monotonic_ns / SECOND_NS) & REPEAT_TIME_MASK);
}

static inline void repeats_add(struct repeats *repeats, uint64_t fingerprint, struct instant now) {
    repeats->entries[fingerprint % REPEATS_KEPT] = repeat_entry(fingerprint, now);
}

/* Another worker's clock may be ahead, so the age is counted from a second later. */
static inline bool repeats_has(struct repeats *repeats, uint64_t fingerprint, struct instant now) {
    const uint64_t kept = repeats->entries[fingerprint % REPEATS_KEPT];
    const uint64_t asked = repeat_entry(fingerprint, now);
    return (kept ^ asked) <= REPEAT_TIME_MASK &&
           ((asked + 1 - kept) & REPEAT_TIME_MASK) <= REPEAT_WINDOW_S;
}
