/* Overrides and bans: what an operator, or a limit's `ban`, has laid over the policy. */
#pragma once

#include <stdatomic.h>

#include "policy/limits.h"

enum { ORDER_LABEL_MAX = 200, ORDER_REASON_MAX = 200, ORDER_RATE_MAX = 47 };

#define ORDER_FOREVER INT64_MAX

enum order_kind {
    ORDER_OVERRIDE, /* of one key of a limit */
    ORDER_BAN_KEY,  /* likewise */
    ORDER_BAN_ADDRESS,
    ORDER_BAN_USER,
    ORDER_BAN_TENANT,
    ORDER_BAN_API_KEY,
    ORDER_KINDS,
};

/* The numbers that an override sets. The rest come from the rule that the client would have had. */
struct override {
    bool unlimited;
    struct rule_settings settings; /* with no algorithm or zone */
    char rate[ORDER_RATE_MAX + 1]; /* as written */
};

/* A plain value. Its times are Unix milliseconds. */
struct order {
    uint64_t id; /* from order_id; a later order with the same id replaces this one */
    enum order_kind kind;
    bool automatic;
    int64_t changed_ms;
    int64_t expires_ms; /* lifting an order moves this to 0 */
    int64_t forget_ms;  /* until then it outranks older copies, such as another instance's */
    uint64_t revision; /* not stored: counts this process's changes, to tell what is yet to share */
    char limit[ANNOUNCED_NAME_MAX + 1];
    char label[ORDER_LABEL_MAX +
               1]; /* whom it is about, never a credential; a ban's address range */
    char reason[ORDER_REASON_MAX + 1];
    struct override override;
};

/*
 * `subject` is a key's bytes, a name, or a struct address_range. `limit` is empty but for the first
 * two kinds. Ids are stored, so they never change.
 */
uint64_t order_id(enum order_kind kind, span limit, span subject);

/* Immutable, and shared by threads. It is replaced whenever an order changes or expires. */
struct order_book {
    atomic_uint references;
    int64_t as_of_ms;
    int64_t next_change_ms;       /* when an order next expires or is forgotten */
    size_t in_force[ORDER_KINDS]; /* how many of each kind */
    size_t automatic_count;       /* in force or not */
    struct address_set addresses; /* that are banned */
    struct arena arena;
    size_t count;
    struct order orders[]; /* by id, with those no longer in force */
};

/*
 * The orders of `old`, which may be NULL, and of `changes`, which it sorts. Of two with one id the
 * later stays. The book has no reference yet. NULL when memory has run out.
 */
struct order_book *order_book_merge(const struct order_book *old, struct order *changes,
                                    size_t count, int64_t now_ms);

/* Makes `*holder` hold `book`, which may be NULL, in place of what it held. */
void order_book_hold(struct order_book **holder, struct order_book *book);

/* Whether `order` would replace `other`, which has its id or is NULL. */
bool order_outranks(const struct order *order, const struct order *other);

/* In force or not; or NULL. `book` may be NULL. */
const struct order *order_book_entry(const struct order_book *book, uint64_t id);

static inline bool order_is_in_force(const struct order *order, int64_t now_ms) {
    return order != NULL && order->expires_ms > now_ms;
}

/* The order in force, or NULL. `book` may be NULL. */
static inline const struct order *order_book_find(const struct order_book *book,
                                                  enum order_kind kind, span limit, span subject) {
    if (book == NULL || book->in_force[kind] == 0 || subject.length == 0) {
        return NULL;
    }
    const struct order *order = order_book_entry(book, order_id(kind, limit, subject));
    return order_is_in_force(order, book->as_of_ms) ? order : NULL;
}

/* Whether its user, tenant or API key is banned. */
static inline bool order_book_bans(const struct order_book *book, const struct identity *identity) {
    return order_book_find(book, ORDER_BAN_USER, SPAN(""), identity->user) != NULL ||
           order_book_find(book, ORDER_BAN_TENANT, SPAN(""), identity->tenant) != NULL ||
           order_book_find(book, ORDER_BAN_API_KEY, SPAN(""), identity->api_key) != NULL;
}

/* Fails if the override does not fit the rule, as `max` does not fit a token bucket. */
MUST_USE bool override_apply(const struct override *override, const struct policy_limit *limit,
                             const struct policy_rule *base, struct policy_rule *rule,
                             struct error *error);

/*
 * The rule for one key of a limit: `base`, from limit_rule_for, under any override that fits it.
 * An overridden rule lies in `arena`. NULL when memory has run out.
 */
const struct policy_rule *rule_under_orders(const struct order_book *book,
                                            const struct policy_limit *limit,
                                            const struct policy_rule *base, span key,
                                            struct arena *arena);
