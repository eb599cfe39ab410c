/* How other threads hand tasks to a loop. */
#pragma once

#include <pthread.h>

#include "io/watch.h"

struct mailbox {
    struct watch watch;
    pthread_mutex_t lock; /* guards `letters` and `closed` */
    struct link letters;
    bool closed;
};

/* Fails with errno set. The mailbox must outlive its loop and every thread that posts to it. */
MUST_USE bool mailbox_open(struct mailbox *mailbox, struct loop *loop);

/* From any thread. Tasks run in the order posted. The task must not be waiting already. Returns
 * false, and the task is still the caller's, once the mailbox is closed. */
bool mailbox_post(struct mailbox *mailbox, struct task *task);

/* What was posted before still runs. */
void mailbox_close(struct mailbox *mailbox);
