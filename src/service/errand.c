#include "service/errand.h"

static bool has_cost(const struct pipeline_check *check) {
    return check->rule->rule.terms.algorithm != ALGORITHM_CONCURRENCY;
}

/* A bit for each check that the cost is meant for. */
static uint64_t checks_meant(const struct decision *decision, span name) {
    uint64_t named = 0;
    uint64_t settling = 0;
    for (size_t i = 0; i < decision->count; i++) {
        const struct pipeline_check *check = &decision->named[i];
        const bool meant =
            has_cost(check) && (name.length == 0 || span_equal_folded(check->limit->name, name));
        named |= (uint64_t)meant << i;
        settling |= (uint64_t)(meant && check->limit->settle.source != SETTLES_NEVER) << i;
    }
    return settling != 0 ? settling : named;
}

static bool may_have_asked(const struct decision *decision, span name) {
    const struct policy_limit *limit =
        name_index_find(&decision->view->generation->policy->limits.by_name, name);
    bool asked = limit != NULL && decision->has_skipped;
    for (size_t i = 0; i < decision->count; i++) {
        asked |= decision->named[i].limit == limit;
    }
    return asked;
}

static enum errand_result check_cost(const struct decision *decision, span name) {
    if (name.length > 0) {
        return may_have_asked(decision, name) ? ERRAND_SETTLED : ERRAND_OTHER_LIMIT;
    }
    const uint64_t meant = checks_meant(decision, name);
    return __builtin_popcountll(meant) > 1 &&
                   decision->named[__builtin_ctzll(meant)].limit->settle.source == SETTLES_NEVER
               ? ERRAND_AMBIGUOUS
               : ERRAND_SETTLED;
}

static enum errand_result fulfil(struct desk *desk, const struct wish *wish) {
    struct voucher *voucher = receipts_find(&desk->receipts, wish->receipt);
    if (voucher == NULL) {
        return ERRAND_UNKNOWN;
    }
    struct decision *decision = &voucher->decision;
    for (size_t i = 0; i < wish->cost_count; i++) {
        const enum errand_result result = check_cost(decision, span_of(wish->costs[i].limit));
        if (result != ERRAND_SETTLED) {
            return result;
        }
    }
    for (size_t i = 0; i < wish->cost_count; i++) {
        for (uint64_t meant = checks_meant(decision, span_of(wish->costs[i].limit)); meant != 0;
             meant &= meant - 1) {
            store_settle(&desk->worker->store, &decision->charge, (size_t)__builtin_ctzll(meant),
                         wish->costs[i].cost);
        }
    }
    receipts_end(&desk->receipts, voucher, wish->refund ? CHARGE_REFUNDED : CHARGE_KEPT);
    return ERRAND_SETTLED;
}

static bool post(struct desk *desk, struct errand *errand) {
    lock_acquire(&desk->lock);
    const bool is_open = desk->is_open;
    if (is_open) {
        list_append(&desk->mail, &errand->link);
    }
    lock_release(&desk->lock);
    if (is_open) {
        bell_ring(&desk->bell);
    }
    return is_open;
}

static void finish(struct errand *errand) {
    if (errand->on_done != NULL) {
        errand->on_done(errand->asker, errand->result);
    }
    free(errand);
}

void errand_dispatch(struct desk *desk, struct errand *errand) {
    const uint32_t index = errand->wish.receipt.worker;
    struct desk *keeper = index < WORKERS_MAX ? desk->service->desks[index] : NULL;
    errand->home = desk;
    errand->result = keeper == desk ? fulfil(desk, &errand->wish) : ERRAND_UNKNOWN;
    if (keeper == desk || keeper == NULL || !post(keeper, errand)) {
        finish(errand);
    }
}

static struct errand *take_mail(struct desk *desk) {
    lock_acquire(&desk->lock);
    struct link *link = list_take_first(&desk->mail);
    lock_release(&desk->lock);
    return link != NULL ? OWNER_OF(link, struct errand, link) : NULL;
}

void errands_read_mail(struct bell *bell) {
    struct desk *desk = OWNER_OF(bell, struct desk, bell);
    for (struct errand *errand; (errand = take_mail(desk)) != NULL;) {
        if (errand->home == desk) {
            finish(errand);
            continue;
        }
        errand->result = fulfil(desk, &errand->wish);
        if (!post(errand->home, errand)) {
            free(errand);
        }
    }
}

void errands_close_mail(struct desk *desk) {
    lock_acquire(&desk->lock);
    desk->is_open = false;
    lock_release(&desk->lock);
    errands_read_mail(&desk->bell);
}
