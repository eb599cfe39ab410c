/* Tokens that this instance has taken in advance for its busiest keys. No request waits for a
 * lease: they are fetched on the side, and a check that finds none is decided exactly. */
#pragma once

#include "limit/redis/wire.h"

struct teller;

struct leases {
    _Atomic(struct lease *) all; /* allocated at the first leased check */
};

enum lease_result { LEASE_MISSED, LEASE_TAKEN, LEASE_DRY };

void leases_free(struct leases *leases);

/* Unless it misses, it fills the outcome. With LEASE_TAKEN, the item gets the lease's receipt. */
enum lease_result lease_take(struct teller *teller, struct item *item, struct outcome *outcome,
                             struct instant now);

/* Undoes `amount` of a LEASE_TAKEN. False if that lease is over. */
MUST_USE bool lease_put_back(struct teller *teller, const struct item *item, uint64_t amount);

/* The answer to an ACTION_LEASE made at `asked_ns`, or NULL if there is none. */
void lease_receive(struct teller *teller, const struct item *item, const struct answer *answer,
                   int64_t asked_ns, struct instant now);

/* Gives back the tokens of leases that are over, or with `all` of every one. */
void leases_return(struct teller *teller, bool all, struct instant now);
