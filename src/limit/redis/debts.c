#include "limit/redis/debts.h"

#include <stdlib.h>

#include "limit/redis/share.h"
#include "limit/redis/teller_private.h"
#include "limit/wide.h"

/* A visit is about ten milliseconds of Redis's time, so decisions behind it do not time out. */
enum { CHAINS = 65536, DEBTS_PER_VISIT = 1024 };

struct debt {
    struct link link;
    struct debt *next_in_chain;
    struct item item; /* its amount is all that was admitted */
    struct rule share;
    uint64_t share_fingerprint;
    size_t payments_out;
};

/* Anyone can work out a field, but not which chain this process keeps it in. */
static struct debt **find(const struct debts *debts, const struct item *item) {
    struct key_hash hash = key_hash_start(item->account->table);
    key_hash_add(&hash, 0, (span){(const char *)&item->field, sizeof item->field});
    struct debt **holder = &debts->chains[hash.fingerprint % CHAINS];
    while (*holder != NULL &&
           ((*holder)->item.field != item->field || (*holder)->item.account != item->account)) {
        holder = &(*holder)->next_in_chain;
    }
    return holder;
}

static void drop(struct debts *debts, struct debt *debt) {
    *find(debts, &debt->item) = debt->next_in_chain;
    link_remove(&debt->link);
    account_release(debt->item.account);
    free(debt);
    debts->count--;
}

void debts_free(struct debts *debts) {
    LIST_FOR_EACH (link, &debts->all) {
        drop(debts, OWNER_OF(link, struct debt, link));
    }
    free(debts->chains);
}

static struct debt *find_or_add(struct debts *debts, const struct item *item) {
    debts->chains = debts->chains != NULL ? debts->chains : calloc(CHAINS, sizeof(struct debt *));
    if (debts->chains == NULL) {
        return NULL;
    }
    struct debt **holder = find(debts, item);
    if (*holder == NULL && debts->count < DEBTS_MAX &&
        (*holder = calloc(1, sizeof **holder)) != NULL) {
        account_hold(item->account);
        list_append(&debts->all, &(*holder)->link);
        debts->count++;
    }
    return *holder;
}

bool debts_change(struct debts *debts, const struct item *item, const struct check *share,
                  uint64_t before, uint64_t after) {
    lock_acquire(&debts->lock);
    struct debt *debt = find_or_add(debts, item);
    if (debt != NULL) {
        const wide admitted = wide_excess((wide)debt->item.amount + after, before);
        debt->item = *item;
        debt->item.action = ACTION_CATCH_UP;
        debt->item.amount = (uint64_t)wide_min(admitted, UINT64_MAX);
        debt->share = *share->rule;
        debt->share.zone = NULL; /* it may be freed first, and reading a state needs none */
        debt->share_fingerprint = share->fingerprint;
    }
    lock_release(&debts->lock);
    return debt != NULL;
}

/* The share also holds its part of what Redis knew, but time pays the oldest charges first. */
static uint64_t unpaid(const struct debt *debt, struct instant now) {
    const struct check share = {.table = debt->item.account->table,
                                .rule = &debt->share,
                                .fingerprint = debt->share_fingerprint};
    return (uint64_t)wide_min(debt->item.amount, share_spent(&share, now));
}

/* Returns whether instances may still be coming back, for which a paid debt is kept. */
static bool drop_if_paid(struct fleet *fleet, struct debt *debt, struct instant now) {
    const bool regrouping = now.monotonic_ns < fleet->regrouped_ns;
    if (!regrouping && debt->item.amount == 0 && debt->payments_out == 0) {
        drop(&fleet->debts, debt);
    }
    return regrouping;
}

static bool pay(struct teller *teller, struct debt *debt, struct instant now) {
    debt->item.amount = unpaid(debt, now);
    if (debt->item.amount > 0 && errand_send(teller, &debt->item, now)) {
        debt->item.amount = 0;
        debt->payments_out++;
    }
    return drop_if_paid(teller->fleet, debt, now);
}

void debts_end_payment(struct teller *teller, const struct item *item, bool bounced,
                       struct instant now) {
    struct debts *debts = &teller->fleet->debts;
    lock_acquire(&debts->lock);
    struct debt *debt = *find(debts, item);
    const wide owed = (wide)debt->item.amount + (bounced ? item->amount : 0);
    debt->item.amount = (uint64_t)wide_min(owed, UINT64_MAX);
    debt->payments_out--;
    drop_if_paid(teller->fleet, debt, now);
    lock_release(&debts->lock);
}

bool debts_pay_key(struct teller *teller, const struct item *item, struct instant now) {
    struct debts *debts = &teller->fleet->debts;
    bool kept = false;
    if (debts->count > 0) {
        lock_acquire(&debts->lock);
        struct debt *debt = *find(debts, item);
        kept = debt != NULL && pay(teller, debt, now);
        lock_release(&debts->lock);
    }
    return kept;
}

void debts_pay_some(struct teller *teller, struct instant now) {
    struct fleet *fleet = teller->fleet;
    struct debts *debts = &fleet->debts;
    for (size_t left = (size_t)wide_min(debts->count, DEBTS_PER_VISIT); left > 0; left--) {
        lock_acquire(&debts->lock);
        struct link *first = list_take_first(&debts->all);
        if (first != NULL) {
            struct debt *debt = OWNER_OF(first, struct debt, link);
            list_append(&debts->all, first);
            if (fleet_lane_works(fleet, fleet_lane(fleet, &debt->item)) || unpaid(debt, now) == 0) {
                pay(teller, debt, now);
            }
        }
        lock_release(&debts->lock);
    }
}
