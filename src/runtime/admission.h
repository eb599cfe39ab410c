/* A request's way through its upstream's gate, on a worker. */
#pragma once

#include <pthread.h>

#include "io/bell.h"
#include "upstream/overload/gate.h"

/* One worker's waiting requests that any thread has given a slot. */
struct grants {
    struct bell bell;
    pthread_mutex_t lock; /* guards the list; taken inside a gate's lock, never around it */
    struct link list;
};

/* Fails with errno set. */
MUST_USE bool grants_open(struct grants *grants, struct loop *loop);

/* Once no request waits. Harmless on zeroed grants. */
void grants_close(struct grants *grants);

struct admission {
    struct gate *gate; /* NULL once it has left */
    struct grants *grants;
    struct loop *loop;
    struct gate_pass pass;
    struct link granted;
    struct timer timer;

    /* The caller's. The end of a wait, with a slot or without. */
    void (*on_waited)(struct admission *admission, bool granted);
    void *owner;
};

/* Set `grants`, `loop`, `on_waited`, `owner`, and the pass's priority and route; zero the rest. */
enum gate_answer admission_ask(struct admission *admission, struct gate *gate);

/* Its client has gone before any answer. admission_leave must still follow. */
void admission_abandon(struct admission *admission);

/* Gives up the wait or the slot. `sample` may be NULL. Idempotent. */
void admission_leave(struct admission *admission, const struct sample *sample);
