/*
 * One thread's way to decide through Redis, with everything but the I/O. Its driver
 *   - sends each command that teller_next_command gives, once on_work has fired,
 *   - ends each, once, with teller_answered or teller_failed, however late, and
 *   - calls teller_tick at teller_due_ns, which only those calls move.
 * Tickets are decided inside teller_answered, teller_failed and teller_tick.
 */
#pragma once

#include "limit/decide.h"
#include "limit/redis/account.h"
#include "limit/redis/fleet.h"

struct teller;

/* `on_work` says that there are commands to send, and may not call the teller: do that later in the
 * turn, so that its decisions share a command. Returns NULL when memory has run out. */
struct teller *teller_new(struct fleet *fleet, void (*on_work)(void *context), void *context);

/* Every ticket and every command must have been ended. */
void teller_free(struct teller *teller);

/* EVALSHA <SHA-1 of redis_script()> key_count keys... argument. After NOSCRIPT, send it as EVAL.
 * In a cluster its keys share a slot. Never send it again if it may have run. */
struct command {
    size_t key_count;
    span *keys;
    span argument;
    int64_t deadline_ns; /* on the monotonic clock; then its tickets are decided without it */
};

/* NULL when there is none. */
struct command *teller_next_command(struct teller *teller, struct instant now);

/* Whether nobody waits for it any more, so that it should not be retried. */
bool command_has_expired(const struct command *command);

/* `reply` is the script's bulk string. Both free the command. */
void teller_answered(struct teller *teller, struct command *command, span reply,
                     struct instant now);

/* `may_have_run` is false if it was never sent, or if Redis answered with an error. */
void teller_failed(struct teller *teller, struct command *command, bool may_have_run, span why,
                   struct instant now);

/* On the monotonic clock, at most 100 ms after the last tick. */
int64_t teller_due_ns(const struct teller *teller);

/* Times commands out, announces this instance, probes, renews slots and catches up. */
void teller_tick(struct teller *teller, struct instant now);

/* For when the whole process stops: gives back its leases and its place among the instances. */
void teller_leave(struct teller *teller, struct instant now);

/* Whether nothing waits to be sent or answered. */
bool teller_is_idle(const struct teller *teller);
