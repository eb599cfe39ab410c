#include "resp/value.h"

enum { LINE_MAX_LENGTH = 64 * 1024, HEAD_MAX = 1 + DECIMAL_MAX_LENGTH + 2 };

static enum resp_result read_line(span *bytes, span *line) {
    const size_t reach = bytes->length < LINE_MAX_LENGTH ? bytes->length : LINE_MAX_LENGTH;
    const char *end = memchr(bytes->data, '\n', reach);
    if (end == NULL) {
        return reach == LINE_MAX_LENGTH ? RESP_MALFORMED : RESP_INCOMPLETE;
    }
    if (end < bytes->data + 2 || end[-1] != '\r') {
        return RESP_MALFORMED;
    }
    *line = span_between(bytes->data + 1, end - 1);
    *bytes = span_after(*bytes, line->length + 3);
    return RESP_READ;
}

static bool read_number(span text, int64_t *number) {
    const bool negative = span_starts_with(text, SPAN("-"));
    uint64_t size = 0;
    if (!span_to_u64(span_after(text, negative), &size) || size > INT64_MAX) {
        return false;
    }
    *number = negative ? -(int64_t)size : (int64_t)size;
    return true;
}

static enum resp_result read_bulk(span *bytes, struct resp_value *value) {
    const uint64_t length = (uint64_t)value->number;
    if (bytes->length < length + 2) {
        return RESP_INCOMPLETE;
    }
    value->text = span_first(*bytes, length);
    const bool ended = span_starts_with(span_after(*bytes, length), SPAN("\r\n"));
    *bytes = span_after(*bytes, length + 2);
    return ended ? RESP_READ : RESP_MALFORMED;
}

/* All of a value but an array's elements. */
static enum resp_result read_head(span *bytes, struct resp_value *value) {
    static const char marks[] = {[RESP_STATUS] = '+', [RESP_ERROR] = '-', [RESP_INTEGER] = ':',
                                 [RESP_BULK] = '$',   [RESP_NIL] = '$',   [RESP_ARRAY] = '*'};
    if (bytes->length == 0) {
        return RESP_INCOMPLETE;
    }
    const char *mark = memchr(marks, bytes->data[0], sizeof marks);
    if (mark == NULL) {
        return RESP_MALFORMED;
    }
    *value = (struct resp_value){.kind = (enum resp_kind)(mark - marks)};
    const enum resp_result result = read_line(bytes, &value->text);
    if (result != RESP_READ || value->kind <= RESP_ERROR) {
        return result;
    }
    if (!read_number(value->text, &value->number)) {
        return RESP_MALFORMED;
    }
    if (value->kind == RESP_INTEGER) {
        return RESP_READ;
    }
    if (value->number == -1) {
        *value = (struct resp_value){.kind = RESP_NIL, .text = SPAN("")};
        return RESP_READ;
    }
    if (value->number < 0 || value->number > INT32_MAX) {
        return RESP_MALFORMED;
    }
    return value->kind == RESP_BULK ? read_bulk(bytes, value) : RESP_READ;
}

enum resp_result resp_read(span *bytes, struct resp_value *value) {
    span rest = *bytes;
    enum resp_result result = read_head(&rest, value);
    if (result == RESP_READ && value->kind == RESP_ARRAY) {
        const char *start = rest.data;
        for (int64_t left = value->number; left > 0 && result == RESP_READ; left--) {
            struct resp_value element;
            result = read_head(&rest, &element);
            left += result == RESP_READ && element.kind == RESP_ARRAY ? element.number : 0;
        }
        value->text = span_between(start, rest.data);
    }
    if (result == RESP_READ) {
        *bytes = rest;
    }
    return result;
}

struct resp_value resp_next(struct resp_value *array) {
    struct resp_value element;
    if (array->kind != RESP_ARRAY || resp_read(&array->text, &element) != RESP_READ) {
        return (struct resp_value){.kind = RESP_NIL, .text = SPAN("")};
    }
    array->number--;
    return element;
}

bool resp_is_error(const struct resp_value *value, const char *code) {
    span rest = value->text;
    return value->kind == RESP_ERROR && span_equal(span_cut(&rest, ' '), span_of(code));
}

size_t resp_command_size(const span *arguments, size_t count) {
    size_t size = HEAD_MAX;
    for (size_t i = 0; i < count; i++) {
        size += HEAD_MAX + arguments[i].length + 2;
    }
    return size;
}

static void add_head(struct text *text, char mark, size_t number) {
    text_add_char(text, mark);
    text_add_decimal(text, number);
    text_add(text, SPAN("\r\n"));
}

void resp_add_command(struct text *text, const span *arguments, size_t count) {
    add_head(text, '*', count);
    for (size_t i = 0; i < count; i++) {
        add_head(text, '$', arguments[i].length);
        text_add(text, arguments[i]);
        text_add(text, SPAN("\r\n"));
    }
}
