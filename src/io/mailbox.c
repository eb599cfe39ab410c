#include "io/mailbox.h"

#include <sys/eventfd.h>

static void collect(struct mailbox *mailbox, bool closing) {
    pthread_mutex_lock(&mailbox->lock);
    mailbox->closed = closing;
    while (!list_is_empty(&mailbox->letters)) {
        loop_defer(mailbox->watch.loop,
                   OWNER_OF(list_take_first(&mailbox->letters), struct task, link));
    }
    pthread_mutex_unlock(&mailbox->lock);
}

static void on_ready(struct watch *watch, unsigned ready) {
    (void)ready;
    eventfd_t rings = 0;
    eventfd_read(watch->descriptor, &rings);
    collect(OWNER_OF(watch, struct mailbox, watch), false);
}

bool mailbox_open(struct mailbox *mailbox, struct loop *loop) {
    static const struct watch_events events = {.on_ready = on_ready};
    const int descriptor = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    *mailbox = (struct mailbox){.lock = PTHREAD_MUTEX_INITIALIZER};
    list_init(&mailbox->letters);
    watch_open(&mailbox->watch, loop, descriptor, &events, WANT_READABLE);
    return true;
}

bool mailbox_post(struct mailbox *mailbox, struct task *task) {
    pthread_mutex_lock(&mailbox->lock);
    const bool open = !mailbox->closed;
    if (open) {
        if (list_is_empty(&mailbox->letters)) {
            eventfd_write(mailbox->watch.descriptor, 1);
        }
        list_append(&mailbox->letters, &task->link);
    }
    pthread_mutex_unlock(&mailbox->lock);
    return open;
}

void mailbox_close(struct mailbox *mailbox) {
    collect(mailbox, true);
    watch_close(&mailbox->watch);
}
