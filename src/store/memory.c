/* The store in this process's memory. */
#include "store/store.h"

static bool operate(struct charge *charge, const struct check *checks, struct instant now) {
    bool done = true;
    for (size_t i = 0; i < charge->count; i++) {
        if (charge->purpose == CHARGE_PEEK) {
            charge->outcomes[i] = limit_peek(&checks[i], now);
        } else {
            done &= (charge->purpose == CHARGE_RESET ? limit_reset : limit_credit)(&checks[i], now);
        }
    }
    charge->verdict = done ? VERDICT_ALLOWED : VERDICT_NO_MEMORY;
    charge->receipts = NULL;
    return true;
}

static bool decide(struct store *store, struct charge *charge) {
    struct check checks[DECISION_MAX_CHECKS];
    for (size_t i = 0; i < charge->count; i++) {
        const struct store_check *asked = &charge->checks[i];
        checks[i] = (struct check){.table = asked->ledger->table,
                                   .rule = asked->rule,
                                   .fingerprint = asked->fingerprint,
                                   .cost = asked->cost,
                                   .shadow = asked->shadow};
    }
    if (charge->purpose != CHARGE_DECIDE) {
        return operate(charge, checks, store->loop->now);
    }
    struct receipt *receipts = arena_alloc(charge->arena, charge->count * sizeof *receipts);
    charge->verdict = receipts == NULL ? VERDICT_NO_MEMORY
                                       : limit_decide(checks, charge->count, store->loop->now,
                                                      charge->outcomes, receipts);
    charge->receipts = charge->verdict == VERDICT_ALLOWED ? receipts : NULL;
    return true;
}

static void settle(struct store *store, struct charge *charge, size_t index, uint64_t cost) {
    if (!receipt_settle(&charge->receipts[index], cost, store->loop->now)) {
        charge->checks[index].ledger->unsettled++;
    }
}

static void end(struct store *store, struct charge *charge, enum charge_end how) {
    for (size_t i = 0; charge->receipts != NULL && i < charge->count; i++) {
        if (how == CHARGE_REFUNDED) {
            receipt_refund(&charge->receipts[i], store->loop->now);
        } else {
            receipt_release(&charge->receipts[i], store->loop->now);
        }
    }
}

const struct store_methods memory_store = {decide, settle, end};
