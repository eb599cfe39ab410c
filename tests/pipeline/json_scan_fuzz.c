/* Holds the scanner to jansson, on every document that both should read alike. */
#include "pipeline/json_scan.h"

#include <jansson.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* jansson also checks the encoding and the range of numbers, and nests deeper. */
static bool breaks_the_grammar(const json_error_t *error) {
    const enum json_error_code code = json_error_code(error);
    return code != json_error_invalid_utf8 && code != json_error_numeric_overflow &&
           code != json_error_null_byte_in_key && strstr(error->text, "Unicode") == NULL;
}

static bool is_among(const json_t *expected, const struct field_values *values, size_t flags) {
    bool found = values->count > FIELD_VALUES_MAX;
    for (size_t i = 0; !found && i < values->count; i++) {
        json_t *value = json_loadb(values->items[i].data, values->items[i].length,
                                   flags | JSON_DECODE_ANY, NULL);
        found = json_equal(value, expected) != 0;
        json_decref(value);
    }
    return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const span document = {(const char *)data, size};
    struct field_values values = {0};
    const bool valid = json_scan(document, SPAN("a.1.é"), &values);
    /* jansson takes a NUL for the end of the text, and knows no byte-order mark. */
    if (size > 2 * JSON_DEPTH_MAX || memchr(data, '\0', size) != NULL ||
        span_starts_with(document, SPAN("\xef"))) {
        return 0;
    }
    const size_t flags = JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL;
    json_error_t error;
    json_t *root = json_loadb(document.data, size, flags, &error);
    INVARIANT(root != NULL ? valid : !valid || !breaks_the_grammar(&error));
    const json_t *expected = json_object_get(json_array_get(json_object_get(root, "a"), 1), "é");
    INVARIANT(expected == NULL || is_among(expected, &values, flags));
    json_decref(root);
    return 0;
}
