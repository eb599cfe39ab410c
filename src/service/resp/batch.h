/* A run of pipelined commands that each ask for a decision. Their keys are fetched from memory, or
 * from Redis, side by side, and their replies leave in order. */
#pragma once

#include "io/socket.h"
#include "service/decision.h"
#include "service/resp/throttle.h"

enum { BATCH_COMMANDS_MAX = 32, BATCH_ARENA_SIZE = 10 * 1024 };

struct batch {
    struct worker *worker;
    size_t count;
    size_t undecided;
    struct task done; /* the owner sets `run` */
    void *owner;
    struct arena arena;
    struct batch_entry {
        struct decision decision;
        struct throttle throttle;
        struct batch *batch;
    } entries[BATCH_COMMANDS_MAX];
    alignas(max_align_t) char space[BATCH_ARENA_SIZE];
};

/* NULL when memory has run out. */
struct batch *batch_new(struct worker *worker);

/* Each takes what follows the command's name. An error is the whole message for the client. */
MUST_USE bool batch_add_throttle(struct batch *batch, struct span_list arguments,
                                 struct error *error);
MUST_USE bool batch_add_check(struct batch *batch, struct span_list arguments, struct error *error);

/* Returns true if all is decided. Otherwise `done` runs when it is. */
MUST_USE bool batch_decide(struct batch *batch);

void batch_reply(const struct batch *batch, struct socket *socket);

void batch_free(struct batch *batch, enum charge_end how);
