/* Counts the refusals of limits that have `ban`, on any thread, and hands in the bans that are due.
 */
#pragma once

#include "base/lock.h"
#include "io/bell.h"
#include "pipeline/pipeline.h"

struct strikes {
    struct table *table;
    struct bell bell; /* rings on the control thread when a ban is due */
    struct lock lock; /* guards the rest */
    struct order *bans;
    size_t ban_count;
};

/* Fails with errno set. */
MUST_USE bool strikes_init(struct strikes *strikes, struct loop *control_loop,
                           void (*on_ring)(struct bell *bell));
void strikes_release(struct strikes *strikes);

/* For a check that refused, and whose limit has `ban`. */
void strikes_count(struct strikes *strikes, const struct policy *policy,
                   const struct pipeline_check *check, struct instant now);

/* Returns how many bans are due. The caller frees `*bans`. */
size_t strikes_take_bans(struct strikes *strikes, struct order **bans);
