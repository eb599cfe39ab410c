/* Settling a receipt. A charge belongs to the worker that made it, and the next request may reach
 * another, so the wish travels to that worker and its result comes back. */
#pragma once

#include "service/desk.h"

struct real_cost {
    char limit[ANNOUNCED_NAME_MAX + 1]; /* empty for the one limit that can be meant */
    uint64_t cost;
};

/* With no refund and no cost, the charge stands. Slots return in any case. */
struct wish {
    struct receipt_id receipt;
    bool refund;
    size_t cost_count;
    struct real_cost costs[DECISION_MAX_CHECKS];
};

/* Only the first uses the receipt up. */
enum errand_result { ERRAND_SETTLED, ERRAND_UNKNOWN, ERRAND_AMBIGUOUS, ERRAND_OTHER_LIMIT };

struct errand {
    struct wish wish;
    /* The asker's thread may set this to NULL until it fires. The errand is freed afterwards. */
    void (*on_done)(void *asker, enum errand_result result);
    void *asker;

    struct link link;
    struct desk *home;
    enum errand_result result;
};

/* Takes over an errand from malloc. on_done may fire before it returns. */
void errand_dispatch(struct desk *desk, struct errand *errand);

/* A desk's bell. */
void errands_read_mail(struct bell *bell);

/* From now on its receipts are unknown to other workers. */
void errands_close_mail(struct desk *desk);
