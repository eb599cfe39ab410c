#include "support/unit.h"

#include <stdlib.h>

#include "io/timer.h"

enum { TIMER_COUNT = 200, STEPS = 100000 };

struct modelled {
    struct timer timer;
    int64_t due_ns; /* TIMER_NEVER when it must not fire */
};

static int64_t now_ns;
static int64_t last_fired_ns;

static void on_due(struct timer *timer) {
    struct modelled *modelled = OWNER_OF(timer, struct modelled, timer);
    assert_true(modelled->due_ns <= now_ns);
    assert_true(modelled->due_ns >= last_fired_ns);
    last_fired_ns = modelled->due_ns;
    modelled->due_ns = TIMER_NEVER;
}

static void timers_fire_once_in_order_however_they_are_moved(void **state) {
    (void)state;
    struct timers timers = {0};
    struct modelled all[TIMER_COUNT];
    for (size_t i = 0; i < TIMER_COUNT; i++) {
        all[i] = (struct modelled){{.on_due = on_due}, TIMER_NEVER};
    }
    unsigned seed = 1;
    for (int step = 0; step < STEPS; step++) {
        struct modelled *one = &all[rand_r(&seed) % TIMER_COUNT];
        const int choice = rand_r(&seed) % 10;
        if (choice < 7) {
            one->due_ns = choice == 0 ? TIMER_NEVER : now_ns + 1 + rand_r(&seed) % 1000;
            timer_set(&timers, &one->timer, one->due_ns);
        } else if (choice < 9) {
            one->due_ns = TIMER_NEVER;
            timer_cancel(&timers, &one->timer);
        } else {
            now_ns += rand_r(&seed) % 50;
            timers_run(&timers, now_ns);
            for (size_t i = 0; i < TIMER_COUNT; i++) {
                assert_true(all[i].due_ns > now_ns);
                assert_true(all[i].due_ns >= timers_next_ns(&timers));
            }
        }
    }
    assert_true(last_fired_ns > 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timers_fire_once_in_order_however_they_are_moved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
