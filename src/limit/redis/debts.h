/* What this instance admitted without Redis, to be charged there when it is back. */
#pragma once

#include "base/list.h"
#include "base/lock.h"
#include "limit/redis/wire.h"

/* Keys beyond this are still limited in the outage, but not charged afterwards. */
enum { DEBTS_MAX = 250000 };

struct teller;

struct debts {
    struct lock lock; /* guards the rest, though `count` may be read without it */
    atomic_size_t count;
    struct link all;
    struct debt **chains; /* by fingerprint; allocated at the first debt */
};

void debts_free(struct debts *debts);

/* Notes that a charge to a key's `share` went from `before` to `after`. False if it could not. */
MUST_USE bool debts_change(struct debts *debts, const struct item *item, const struct check *share,
                           uint64_t before, uint64_t after);

/*
 * Sends the key's debt, if it has one, ahead of whatever the teller sends next. Returns true if the
 * key should keep to its share a little longer: the first instance back from an outage would
 * otherwise spend what the others have admitted but not yet paid for.
 */
MUST_USE bool debts_pay_key(struct teller *teller, const struct item *item, struct instant now);

/* Visits some of the debts: sends those that Redis can take, and drops those that time has paid. */
void debts_pay_some(struct teller *teller, struct instant now);

/* Ends the errand that paid `item`. One that `bounced` surely did not run, and is owed again. */
void debts_end_payment(struct teller *teller, const struct item *item, bool bounced,
                       struct instant now);
