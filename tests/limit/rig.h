/* A limit with a fake clock, for the engine's tests. */
#pragma once

#include "support/unit.h"

#include "limit/decide.h"

/* 00:00 UTC on Monday 4 January 2027. */
#define EPOCH_S INT64_C(1799020800)

struct rig {
    struct table *table;
    struct rule rule;
};

/* `size` is the burst, queue or max; -1 leaves it out. A NULL rate is for concurrency. */
struct rule_settings settings_of(enum algorithm algorithm, const char *rate, int64_t size);
struct rule rule_from(struct rule_settings settings);
struct rule rule_of(enum algorithm algorithm, const char *rate, int64_t size);

struct rig rig_sized(struct rule rule, size_t memory_bytes);
struct rig rig_of(enum algorithm algorithm, const char *rate, int64_t size);

/* Time since EPOCH_S, on a machine that has been up for a while. */
struct instant at_us(int64_t microseconds);
struct instant at_ms(int64_t milliseconds);

struct check check_of(const struct rig *rig, uint64_t key, uint64_t cost);
struct outcome take(const struct rig *rig, uint64_t key, uint64_t cost, struct instant now);
struct outcome peek(const struct rig *rig, uint64_t key, struct instant now);

/* A take that must be admitted. */
struct receipt charge(const struct rig *rig, uint64_t key, uint64_t cost, struct instant now);

/* How many of `tries` cost-1 requests pass. */
int passes(const struct rig *rig, uint64_t key, int tries, struct instant now);

/* Seeded random numbers below a bound above 0. */
uint64_t random_below(uint64_t *seed, uint64_t bound);
