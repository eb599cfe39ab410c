/* Saving while other threads make the table grow, displace keys and change rules. */
#include "store/state_rig.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { KEYS = 30000 };

struct filler {
    struct rig rig;
    atomic_int done;
    bool admitted[KEYS];
};

static void *fill(void *argument) {
    struct filler *filler = argument;
    for (int key = 0; key < KEYS; key++) {
        struct rig rig = filler->rig;
        rig.rule.terms.period_us += key / 500;
        const struct check check = check_of(&rig, (uint64_t)key, 1);
        struct outcome outcome;
        limit_decide(&check, 1, at_ms(0), &outcome, NULL);
        limit_decide(&check, 1, at_ms(1), &outcome, NULL);
        filler->admitted[key] = outcome.allowed;
        filler->done = key + 1;
    }
    return NULL;
}

static void a_save_has_all_that_was_spent_before_it(void **state) {
    (void)state;
    static struct filler filler;
    for (int run = 0; run < 4; run++) {
        const size_t memory_bytes = run % 2 == 0 ? TABLE_DEFAULT_MEMORY : 100 << 10;
        const struct rule rule = rule_of(run < 2 ? ALGORITHM_TOKEN_BUCKET : ALGORITHM_SLIDING_LOG,
                                         "1000/day", run < 2 ? 1000 : -1);
        struct ledgers live, loaded;
        ledgers_open(&live);
        filler.rig = rig_in(&live, "limit", rule, memory_bytes);
        filler.done = 0;
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, fill, &filler), 0);
        for (int done = 0; done < KEYS;) {
            done = filler.done;
            const span bytes = save_at(&live, first_boot(1));
            load_at(&loaded, bytes, first_boot(1), NULL, 0);
            const struct rig rig = rig_in(&loaded, "limit", rule, memory_bytes);
            for (int key = 0; key < done; key++) {
                assert_true(!filler.admitted[key] ||
                            peek(&rig, (uint64_t)key, at_ms(1)).remaining <= 998);
            }
            ledgers_release(&loaded);
            free((char *)bytes.data);
        }
        pthread_join(thread, NULL);
        ledgers_release(&live);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_save_has_all_that_was_spent_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
