#include "io/timer.h"

static void hold(struct timer **holder, struct timer *timer) {
    *holder = timer;
    if (timer != NULL) {
        timer->holder = holder;
    }
}

/* Joins two heaps, of which either may be empty. The result's sibling and holder are stale. */
static struct timer *meld(struct timer *a, struct timer *b) {
    if (a == NULL || b == NULL) {
        return a == NULL ? b : a;
    }
    struct timer *parent = b->queued_for_ns < a->queued_for_ns ? b : a;
    struct timer *child = parent == a ? b : a;
    hold(&child->sibling, parent->child);
    hold(&parent->child, child);
    return parent;
}

/* Melds siblings in pairs and then the pairs from last to first, which keeps the heap shallow. */
static struct timer *meld_siblings(struct timer *next) {
    struct timer *pairs = NULL;
    while (next != NULL) {
        struct timer *first = next;
        struct timer *second = first->sibling;
        next = second == NULL ? NULL : second->sibling;
        struct timer *pair = meld(first, second);
        pair->sibling = pairs;
        pairs = pair;
    }
    struct timer *heap = NULL;
    while (pairs != NULL) {
        struct timer *pair = pairs;
        pairs = pair->sibling;
        heap = meld(pair, heap);
    }
    return heap;
}

static void add_heap(struct timers *timers, struct timer *heap) {
    if (heap != NULL) {
        hold(&timers->first, meld(timers->first, heap));
        timers->first->sibling = NULL;
    }
}

void timer_cancel(struct timers *timers, struct timer *timer) {
    if (timer->holder != NULL) {
        hold(timer->holder, timer->sibling);
        timer->holder = NULL;
        add_heap(timers, meld_siblings(timer->child));
    }
}

void timer_queue(struct timers *timers, struct timer *timer) {
    timer_cancel(timers, timer);
    if (timer->deadline_ns != TIMER_NEVER) {
        timer->queued_for_ns = timer->deadline_ns;
        timer->child = NULL;
        add_heap(timers, timer);
    }
}

void timers_run(struct timers *timers, int64_t now_ns) {
    while (timers->first != NULL && timers->first->queued_for_ns <= now_ns) {
        struct timer *timer = timers->first;
        if (timer->deadline_ns > timer->queued_for_ns) {
            timer_queue(timers, timer);
        } else {
            timer_cancel(timers, timer);
            timer->on_due(timer);
        }
    }
}
