#include "upstream/overload/strain.h"

#include <math.h>

#include "base/clock.h"

#define STANDING_NS (500 * MILLISECOND_NS)
/* How long brownout has to shorten the queue before the state becomes severe. */
#define BROWNOUT_CHANCE_NS SECOND_NS
#define QUIET_NS (3 * SECOND_NS)
#define FADE_NS (500 * MILLISECOND_NS)

#define PRESSURE_SHARE 0.1
#define PRESSURE_COUNT 3
#define SHED_SHARE 0.01

span overload_state_word(enum overload_state state) {
    static const span words[] = {SPAN_INIT("normal"), SPAN_INIT("strained"), SPAN_INIT("severe")};
    return words[state];
}

static void add_signs(struct strain *strain, const struct strain_signs *signs, int64_t now_ns) {
    const double kept = exp(-(double)(now_ns - strain->last_tick_ns) / FADE_NS);
    strain->arrived = strain->arrived * kept + signs->arrived;
    strain->shed = strain->shed * kept + signs->shed;
    strain->answered = strain->answered * kept + signs->answered;
    strain->pressured = strain->pressured * kept + signs->pressured;
    strain->last_tick_ns = now_ns;
}

static const char *enter(struct strain *strain, enum overload_state state, const char *reason,
                         int64_t now_ns) {
    strain->state = state;
    strain->troubled_ns = now_ns;
    strain->long_since_ns = now_ns;
    return reason;
}

const char *strain_tick(struct strain *strain, const struct strain_signs *signs, int64_t now_ns) {
    add_signs(strain, signs, now_ns);
    /* The sums fade together, so their ratio alone would outlast the traffic. */
    const bool shedding = strain->shed > SHED_SHARE * strain->arrived + 0.5;
    const bool waits_long = signs->longest_wait_ns > signs->max_wait_ns / 2;
    /* A queue that is never empty, but whose requests hardly wait, is only a busy upstream. */
    const bool standing =
        signs->queue_age_ns > STANDING_NS && signs->longest_wait_ns > signs->max_wait_ns / 8;
    const bool failing = signs->pressured > 0 && strain->pressured >= PRESSURE_COUNT &&
                         strain->pressured > PRESSURE_SHARE * strain->answered;
    switch (strain->state) {
    case OVERLOAD_NORMAL:
        if (standing || shedding) {
            return enter(strain, OVERLOAD_STRAINED, "a queue stands", now_ns);
        }
        return failing ? enter(strain, OVERLOAD_STRAINED, "its errors are rising", now_ns) : NULL;
    case OVERLOAD_STRAINED:
        if (!waits_long && !shedding) {
            strain->long_since_ns = now_ns;
        } else if (now_ns - strain->long_since_ns > BROWNOUT_CHANCE_NS) {
            return enter(strain, OVERLOAD_SEVERE, "the queue stays long", now_ns);
        }
        if (signs->queue_age_ns > STANDING_NS || shedding || failing ||
            signs->brownout_holds_back) {
            strain->troubled_ns = now_ns;
        }
        return now_ns - strain->troubled_ns > QUIET_NS
                   ? enter(strain, OVERLOAD_NORMAL, "no queue stands and errors are few", now_ns)
                   : NULL;
    default:
        /* In this state a low request is shed by any passing queue, which alone proves nothing. */
        if (signs->queue_age_ns > STANDING_NS ||
            strain->shed > 10 * SHED_SHARE * strain->arrived + 1) {
            strain->troubled_ns = now_ns;
        }
        return now_ns - strain->troubled_ns > QUIET_NS
                   ? enter(strain, OVERLOAD_STRAINED, "the queue is short again", now_ns)
                   : NULL;
    }
}
