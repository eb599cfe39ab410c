#include "runtime/admission.h"

static struct admission *take_granted(struct grants *grants) {
    pthread_mutex_lock(&grants->lock);
    struct link *link = list_take_first(&grants->list);
    pthread_mutex_unlock(&grants->lock);
    return link == NULL ? NULL : OWNER_OF(link, struct admission, granted);
}

static void on_ring(struct bell *bell) {
    struct grants *grants = OWNER_OF(bell, struct grants, bell);
    for (struct admission *admission; (admission = take_granted(grants)) != NULL;) {
        loop_cancel_timer(admission->loop, &admission->timer);
        admission->on_waited(admission, true);
    }
}

bool grants_open(struct grants *grants, struct loop *loop) {
    pthread_mutex_init(&grants->lock, NULL);
    list_init(&grants->list);
    return bell_init(&grants->bell, on_ring) && bell_listen(&grants->bell, loop);
}

void grants_close(struct grants *grants) {
    if (grants->bell.watch.loop != NULL) {
        bell_stop_listening(&grants->bell);
        bell_destroy(&grants->bell);
    }
}

static void on_granted(struct gate_pass *pass) {
    struct admission *admission = OWNER_OF(pass, struct admission, pass);
    struct grants *grants = admission->grants;
    pthread_mutex_lock(&grants->lock);
    if (list_is_empty(&grants->list)) {
        bell_ring(&grants->bell);
    }
    list_append(&grants->list, &admission->granted);
    pthread_mutex_unlock(&grants->lock);
}

static void on_wait_over(struct timer *timer) {
    struct admission *admission = OWNER_OF(timer, struct admission, timer);
    admission_leave(admission, NULL);
    admission->on_waited(admission, false);
}

enum gate_answer admission_ask(struct admission *admission, struct gate *gate) {
    admission->pass.on_granted = on_granted;
    const enum gate_answer answer =
        gate_enter(gate, &admission->pass, admission->loop->now.monotonic_ns);
    admission->gate = answer == GATE_SHED ? NULL : gate;
    if (answer == GATE_WAITING) {
        admission->timer.on_due = on_wait_over;
        loop_set_timer(admission->loop, &admission->timer, admission->pass.max_wait_ns);
    }
    return answer;
}

void admission_abandon(struct admission *admission) {
    if (admission->gate != NULL) {
        gate_abandon(admission->gate, &admission->pass, admission->loop->now.monotonic_ns);
    }
}

void admission_leave(struct admission *admission, const struct sample *sample) {
    if (admission->gate == NULL) {
        return;
    }
    gate_leave(admission->gate, &admission->pass, sample, admission->loop->now.monotonic_ns);
    admission->gate = NULL;
    loop_cancel_timer(admission->loop, &admission->timer);
    pthread_mutex_lock(&admission->grants->lock);
    link_remove(&admission->granted);
    pthread_mutex_unlock(&admission->grants->lock);
}
