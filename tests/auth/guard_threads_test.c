#include "support/unit.h"

#include <pthread.h>

#include "auth/signature_guard.h"
#include "base/clock.h"

enum { THREADS = 3, CLIENTS = 2000, EACH = (BAD_SIGNATURES_PER_SECOND - 1) / THREADS };

static uint64_t client_of(const struct signature_guard *guard, int number) {
    return signature_guard_client(guard, (span){(const char *)&number, sizeof number});
}

static void *count_for_every_client(void *guard) {
    for (int i = 0; i < CLIENTS * EACH; i++) {
        signature_guard_count(guard, client_of(guard, i / EACH), 5 * SECOND_NS);
    }
    return NULL;
}

static void threads_count_together_and_lose_nothing(void **state) {
    (void)state;
    struct signature_guard *guard = signature_guard_new();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        assert_int_equal(pthread_create(&threads[i], NULL, count_for_every_client, guard), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < CLIENTS; i++) {
        const uint64_t client = client_of(guard, i);
        assert_false(signature_guard_blocks(guard, client, 5 * SECOND_NS));
        signature_guard_count(guard, client, 5 * SECOND_NS);
        assert_true(signature_guard_blocks(guard, client, 6 * SECOND_NS - 1));
        assert_false(signature_guard_blocks(guard, client, 6 * SECOND_NS));
    }
    signature_guard_free(guard);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(threads_count_together_and_lose_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
