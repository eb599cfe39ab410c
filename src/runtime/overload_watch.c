#include "runtime/overload_watch.h"

#include "observe/notice.h"

#define TICK_NS (50 * MILLISECOND_NS)

static void tick(struct timer *timer) {
    struct overload_watch *watch = OWNER_OF(timer, struct overload_watch, next_tick);
    const struct policy_upstreams *upstreams = &watch->generation->policy->upstreams;
    for (size_t i = 0; i < upstreams->count; i++) {
        struct gate *gate = watch->generation->gates[i];
        const char *reason = upstream_is_gated(&upstreams->items[i])
                                 ? gate_tick(gate, watch->loop->now.monotonic_ns)
                                 : NULL;
        if (reason != NULL) {
            const struct gate_status status = gate_status(gate);
            notice("upstream %s is now %s: %s (%u of %u in flight, %zu waiting)",
                   upstreams->items[i].name.data, overload_state_word(status.state).data, reason,
                   status.in_flight, status.limit, status.waiting);
        }
    }
    loop_set_timer(watch->loop, timer, TICK_NS);
}

void overload_watch_follow(struct overload_watch *watch, const struct generation *generation,
                           struct loop *loop) {
    overload_watch_stop(watch);
    *watch = (struct overload_watch){loop, generation, .next_tick.on_due = tick};
    const struct policy_upstreams *upstreams = &generation->policy->upstreams;
    for (size_t i = 0; i < upstreams->count; i++) {
        const struct policy_upstream *upstream = &upstreams->items[i];
        const struct gate_settings settings = {upstream->max_concurrency.automatic,
                                               upstream->max_concurrency.count,
                                               upstream->max_wait_ns};
        gate_configure(generation->gates[i], &settings, loop->now.monotonic_ns);
        if (upstream_is_gated(upstream)) {
            loop_set_timer(loop, &watch->next_tick, TICK_NS);
        }
    }
}

void overload_watch_stop(struct overload_watch *watch) {
    if (watch->loop != NULL) {
        loop_cancel_timer(watch->loop, &watch->next_tick);
    }
}
