/* What Redis holds outlives an upgrade, and old and new instances share it. If this fails, the
 * version in the keys' names must change, and the old ones must still be read. */
#include "limit/redis_rig.h"

#define COMPARE_ALL                                                                                \
    "local function hex(bytes)\n"                                                                  \
    "  return (bytes:gsub('.', function(c) return ('%02x'):format(c:byte()) end))\n"               \
    "end\n"                                                                                        \
    "local names, words = redis.call('KEYS', 'headgate:*'), {}\n"                                  \
    "table.sort(names)\n"                                                                          \
    "for _, name in ipairs(names) do\n"                                                            \
    "  table.insert(words, name)\n"                                                                \
    "  local is_page = redis.call('TYPE', name).ok == 'hash'\n"                                    \
    "  local all = is_page and redis.call('HGETALL', name) or redis.call('LRANGE', name, 0, -1)\n" \
    "  for _, bytes in ipairs(all) do table.insert(words, hex(bytes)) end\n"                       \
    "end\n"                                                                                        \
    "local found = table.concat(words, ' ')\n"                                                     \
    "return found == ARGV[1] and 1 or redis.error_reply('found ' .. found)"

static void version_1_is_stored_as_it_always_was(void **state) {
    static const char *const expected[] = {
        [ALGORITHM_TOKEN_BUCKET] =
            "headgate:1:api:{0b8}5 7ecf96bf08f6b660 "
            "010700000000a493d6000000250109693364060300000002400604261600 2d "
            "654c55693364068003842d3364060040ba2b336406",
        [ALGORITHM_LEAKY_BUCKET] =
            "headgate:1:api:{0b8}5 7ecf96bf08f6b660 "
            "020700000000a493d6000000250109693364060300000002400604261600 2d "
            "654c55693364068003842d3364060040ba2b336406",
        [ALGORITHM_FIXED_WINDOW] =
            "headgate:1:api:{0b8}5 7ecf96bf08f6b660 "
            "030000000000a493d600000000e44d0234640602000000000000006f2900 2d "
            "402f9a023464068003842d3364060040ba2b336406",
        [ALGORITHM_SLIDING_LOG] =
            "headgate:1:api:{0b8}5 7ecf96bf08f6b660 "
            "040000000000a493d600000000e44d0234640602000000000000006f2900 2d "
            "402f9a023464068003842d3364060040ba2b336406 "
            "headgate:1:api:{0b8}5:7ecf96bf08f6b660 0040ba2b33640602000000000000",
        [ALGORITHM_SLIDING_WINDOW] =
            "headgate:1:api:{0b8}5 7ecf96bf08f6b660 "
            "050000000000a493d60000000088e1d83464060000000002000000993a00 2d "
            "40d32dd93464068003842d3364060040ba2b336406",
    };
    for (enum algorithm algorithm = 1; algorithm < ALGORITHM_CONCURRENCY; algorithm++) {
        const struct rule rule = rule_of(algorithm, "7/h", -1);
        redis_empty(state);
        struct instance *instance = instance_new((struct fleet_settings){0});
        instance_take(instance,
                      (struct shared_check){.rule = &rule, .key = SPAN("ann"), .cost = 2});
        instance_free(instance);
        assert_int_equal(redis_says("EVAL %s 0 %s", COMPARE_ALL, expected[algorithm]), 1);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(version_1_is_stored_as_it_always_was)};
    return cmocka_run_group_tests(tests, redis_start, redis_stop);
}
