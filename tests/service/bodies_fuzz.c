/* Whatever the service takes for a body, jansson reads as an object with the same meaning. */
#include <jansson.h>

#include "service/http/bodies.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void compare(const struct question *question, const json_t *object) {
    const json_t *cost = json_object_get(object, "cost");
    const json_t *key = json_object_get(object, "key");
    INVARIANT(strcasecmp(json_string_value(json_object_get(object, "limit")), "a") == 0);
    INVARIANT(question->cost ==
              (json_is_number(cost) ? (uint64_t)json_number_value(cost) : COST_UNSTATED));
    INVARIANT(!json_is_string(key) ||
              span_equal(question->key.items[0],
                         (span){json_string_value(key), json_string_length(key)}));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct policy *policy;
    if (policy == NULL) {
        policy = policy_parse(SPAN("{service: {http: '127.0.0.1:0'}, limits: {a: {rate: 1/s}}}"),
                              "policy.yaml", stderr);
    }
    const span body = {(const char *)data, size};
    struct arena arena = {0};
    struct check_body read = {0};
    struct wish wish;
    struct error error;
    const bool checks = check_body_read(body, policy, &arena, &read, &error);
    const bool settles = settle_body_read(body, &arena, &wish, &error);
    json_error_t failure;
    json_t *root =
        json_loadb(body.data, size,
                   JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL | JSON_REJECT_DUPLICATES, &failure);
    /* A key is any bytes, and a byte-order mark is passed over. */
    INVARIANT(!(checks || settles) || json_is_object(root) || data[0] == 0xef ||
              json_error_code(&failure) == json_error_invalid_utf8);
    const json_t *list = json_object_get(root, "checks");
    for (size_t i = 0; checks && root != NULL && i < read.count; i++) {
        compare(&read.questions[i], json_is_array(list) ? json_array_get(list, i) : root);
    }
    json_decref(root);
    arena_release(&arena);
    return 0;
}
