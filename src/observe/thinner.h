/*
 * Chooses which of one thread's events get costly attention. It takes the first THINNER_BATCH of
 * each second, then as many again at half the chance, and so on. An event that is taken weighs as
 * much as all that it stands for, so sums are exact when it is quiet and unbiased in a flood.
 */
#pragma once

#include "base/clock.h"

enum { THINNER_BATCH = 1024 };

/* Zeroed, it is ready. */
struct thinner {
    int64_t second_ends_ns;
    uint64_t random;
    uint32_t mask;
    uint32_t taken;
};

/* The event's weight, or 0 to pass it over. */
static inline uint32_t thinner_weigh(struct thinner *thinner, int64_t now_ns) {
    if (now_ns >= thinner->second_ends_ns) {
        *thinner = (struct thinner){now_ns + SECOND_NS, thinner->random, 0, 0};
    }
    /* Knuth's generator, of which only the high bits are good. */
    thinner->random = thinner->random * UINT64_C(6364136223846793005) + 1;
    if ((thinner->random >> 40 & thinner->mask) != 0) {
        return 0;
    }
    const uint32_t weight = thinner->mask + 1;
    if (++thinner->taken % THINNER_BATCH == 0) {
        thinner->mask += weight;
    }
    return weight;
}
