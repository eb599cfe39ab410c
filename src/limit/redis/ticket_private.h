/* The inside of a ticket. */
#pragma once

#include "limit/redis/teller_private.h"
#include "limit/redis/ticket.h"

/* A third of the time after which Redis lets a slot lapse. */
#define SLOT_RENEWAL_NS (10 * SECOND_NS)

enum charged { NOT_CHARGED, CHARGED_IN_REDIS, CHARGED_TO_LEASE, CHARGED_TO_SHARE, CHARGED_LOCALLY };

/* One check. */
struct line {
    struct check check; /* of the whole limit, in the account's table */
    enum sync sync;
    enum charged charged;
    struct receipt receipt; /* from that table */
    struct rule share;      /* the receipt's rule, after a fallback */
    bool holds_slot;        /* Redis has it, may have it, or is to be told of it */
};

struct full_ticket {
    struct ticket ticket;
    struct teller *teller;
    enum ticket_purpose purpose;
    size_t count;
    uint32_t undecided; /* a bit for each check */
    bool ended;         /* while its operation was under way */
    struct operation operation;
    int64_t opened_ns;
    uint64_t question;
    int64_t certain_wait_ns; /* how long Redis's refusal will stand */
    struct link holder;
    int64_t renewal_due_ns;
    struct line *lines;
    struct item items[];
};

/* As ticket_settle. */
void line_settle(struct full_ticket *full, size_t index, uint64_t cost, struct instant now);

/* Decides some checks as on_failure says. */
void ticket_fall_back(struct full_ticket *full, uint32_t members, struct instant now);

/* Decides some checks in this process's tables, with `checks` indexed as the ticket's. */
void ticket_decide_here(struct full_ticket *full, uint32_t members, const struct check *checks,
                        enum charged how, struct instant now);
