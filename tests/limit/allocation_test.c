/* Fails each of the library's allocations in turn. The linker sends them through this file. */
#include "support/unit.h"

#include <errno.h>
#include <sys/mman.h>

#include <headgate.h>

static long allocations_before_failure = -1;

static bool fails(void) {
    if (allocations_before_failure-- != 0) {
        return false;
    }
    errno = ENOMEM;
    return true;
}

#define WRAP(name, failure, parameters, arguments)                                                 \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        return fails() ? (failure) : __real_##name arguments;                                      \
    }

WRAP(malloc, NULL, (size_t bytes), (bytes))
WRAP(calloc, NULL, (size_t count, size_t bytes), (count, bytes))
WRAP(realloc, NULL, (void *old, size_t bytes), (old, bytes))
WRAP(aligned_alloc, NULL, (size_t alignment, size_t bytes), (alignment, bytes))
WRAP(mmap, MAP_FAILED, (void *at, size_t bytes, int use, int flags, int file, off_t offset),
     (at, bytes, use, flags, file, offset))
WRAP(mremap, MAP_FAILED, (void *old, size_t old_bytes, size_t bytes, int flags),
     (old, old_bytes, bytes, flags))

enum { KEYS = 700, LOGGED_KEYS = 3, QUOTA = 1000000 };

static int64_t tick(void *context) {
    return *(int64_t *)context += HG_MICROSECOND;
}

/* Returns how many calls reported the failure. */
static int use_limiters(hg_limiter *quota, hg_limiter *log) {
    int failures = 0;
    uint64_t admitted = 0;
    for (int i = 0; i < KEYS; i++) {
        const int logged = i % LOGGED_KEYS;
        const hg_request requests[] = {
            {quota, "all", 3, 5}, {log, &logged, sizeof logged, 1}, {quota, &i, sizeof i, 1}};
        const hg_decision decision = hg_take_all(requests, COUNT_OF(requests), NULL, NULL);
        assert_int_equal(decision.status, decision.allowed ? HG_OK : HG_NO_MEMORY);
        failures += !decision.allowed;
        admitted += decision.allowed;
    }
    uint64_t logged_total = 0;
    for (int key = 0; key < LOGGED_KEYS; key++) {
        logged_total += QUOTA - hg_peek(log, &key, sizeof key, 0).remaining;
    }
    assert_int_equal(logged_total, admitted);
    assert_int_equal(QUOTA - hg_peek(quota, "all", 3, 0).remaining, 5 * admitted);
    return failures;
}

static void each_failure_is_reported_and_spends_nothing(void **state) {
    (void)state;
    long turn = 0;
    for (bool reached = true; reached; turn++) {
        int64_t now_ns = 0;
        const hg_limit limits[] = {
            {.rate = "1000000/day",
             .timezone = "Europe/Dublin",
             .memory_bytes = 16 << 10,
             .clock = tick,
             .clock_context = &now_ns},
            {.algorithm = HG_SLIDING_LOG,
             .rate = "1000000/h",
             .clock = tick,
             .clock_context = &now_ns},
        };
        hg_limiter *limiters[2];
        int failures = 0;
        allocations_before_failure = turn;
        for (size_t i = 0; i < 2; i++) {
            hg_error error;
            limiters[i] = hg_limiter_new(&limits[i], &error);
            assert_int_equal(error.status, limiters[i] == NULL ? HG_NO_MEMORY : HG_OK);
            failures += limiters[i] == NULL;
        }
        if (failures == 0) {
            failures += hg_limiter_set(limiters[0], &limits[0], NULL) == HG_NO_MEMORY;
            failures += use_limiters(limiters[0], limiters[1]);
        }
        reached = allocations_before_failure < 0;
        allocations_before_failure = -1;
        assert_int_equal(failures, reached);
        hg_limiter_free(limiters[0]);
        hg_limiter_free(limiters[1]);
    }
    assert_true(turn > 35);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failure_is_reported_and_spends_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
