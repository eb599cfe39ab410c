/* What this process keeps of one limit that Redis may share: its name there, and a table for
 * `sync: local` and for outages. Any thread may use it; whoever lets go last frees it. */
#pragma once

#include <stdatomic.h>

#include "limit/table.h"

enum { ACCOUNT_LABEL_MAX = 32 };

struct account {
    struct table *table;
    struct hash_secret naming; /* from the name alone, in lower case, as on every instance */
    span label;                /* the name, as far as a Redis key can show it */
    char label_bytes[ACCOUNT_LABEL_MAX];
    atomic_uint refunds; /* remembered refusals lapse when this changes */
    atomic_size_t references;
};

/* Takes over the table, also when it returns NULL. The table may be NULL, for want of memory. */
struct account *account_new(span name, struct table *table);

static inline void account_hold(struct account *account) {
    if (account != NULL) {
        atomic_fetch_add_explicit(&account->references, 1, memory_order_relaxed);
    }
}

void account_release(struct account *account);
