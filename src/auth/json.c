#include "auth/json.h"

#include "base/text.h"

bool json_includes(const json_t *value, span text) {
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (span_equal(json_text(json_array_get(value, i)), text)) {
            return true;
        }
    }
    return span_equal(json_text(value), text);
}

const json_t *json_lookup(const json_t *object, span path) {
    const json_t *whole = json_object_getn(object, path.data, path.length);
    if (whole != NULL) {
        return whole;
    }
    while (object != NULL && path.length > 0) {
        const span step = span_cut(&path, '.');
        uint64_t position = 0;
        object = json_is_array(object) && span_to_u64(step, &position)
                     ? json_array_get(object, position)
                     : json_object_getn(object, step.data, step.length);
    }
    return object;
}

bool json_scalar_text(const json_t *value, struct arena *arena, span *text) {
    char buffer[32];
    struct text written = text_over(buffer, sizeof buffer);
    if (json_is_integer(value)) {
        text_printf(&written, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else if (json_is_real(value)) {
        /* 7.0 and 7e0 come out as 7; adding zero does the same for -0.0. */
        text_printf(&written, "%.17g", json_real_value(value) + 0.0);
    } else if (json_is_boolean(value)) {
        text_add(&written, json_is_true(value) ? SPAN("true") : SPAN("false"));
    }
    *text = arena_copy(arena, json_is_string(value) ? json_text(value) : text_span(&written));
    return text->data != NULL;
}
