/* One worker's decisions that a caller may still settle. A receipt's text is its worker, its place
 * there and 64 secret bits; using it removes it. */
#pragma once

#include "service/decision.h"

enum { RECEIPT_TEXT_LENGTH = 27 };

/* Each kind has a budget of its own, so that a flood of one cannot push out another. */
enum receipt_kind {
    RECEIPT_PLAIN,
    RECEIPT_ESTIMATE, /* a limit has `refund` or `settle`, or a cost is above 1 */
    RECEIPT_SLOT,     /* never pushed out */
    RECEIPT_KINDS,
};

struct receipt_id {
    uint32_t worker;
    uint32_t place;
    uint64_t secret;
};

/* A decision in memory of its own, so that it can outlive its request. */
struct voucher {
    struct link link;
    int64_t issued_ns;
    struct receipt_id id;
    size_t size;
    enum receipt_kind kind;
    void *asker;
    struct arena arena;
    struct decision decision;
    alignas(max_align_t) char space[];
};

struct receipts {
    struct worker *worker;
    struct hash_secret secret;
    uint64_t issued_count;
    struct {
        struct link vouchers; /* oldest first */
        size_t bytes;
    } queues[RECEIPT_KINDS];
    struct receipt_place {
        struct voucher *voucher;
        uint32_t next_free;
    } * places;
    uint32_t place_count;
    uint32_t first_free; /* place_count if there is none */
    struct timer expiry;
    bool is_timed;
};

/* With `size` bytes in its arena, and a decision yet to be started. NULL without memory. */
struct voucher *voucher_new(size_t size);

/* Ends its decision. It is not, or no longer, among the receipts. */
void voucher_free(struct voucher *voucher, enum charge_end how);

/* Fails with errno set. */
MUST_USE bool receipts_init(struct receipts *receipts, struct worker *worker);

/* Lets every charge stand, and returns every slot. */
void receipts_release(struct receipts *receipts);

/* Takes over an allowed decision and sets its id. Fails if there is no room for it. */
MUST_USE bool receipts_keep(struct receipts *receipts, struct voucher *voucher);

/* NULL if that receipt was never issued, is used or has expired. */
struct voucher *receipts_find(const struct receipts *receipts, struct receipt_id id);

void receipts_end(struct receipts *receipts, struct voucher *voucher, enum charge_end how);

bool decision_holds_slot(const struct decision *decision);

void text_add_receipt(struct text *text, struct receipt_id id);
MUST_USE bool receipt_id_parse(span text, struct receipt_id *id);
