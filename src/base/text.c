#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

/* Makes `length` bytes part of the text and returns them for filling, or NULL. */
static char *extend(struct text *text, size_t length) {
    if (length > text->capacity - text->length) {
        text->overflowed = true;
        return NULL;
    }
    text->length += length;
    return text->data + text->length - length;
}

void text_add_padded(struct text *text, uint64_t value, size_t width) {
    char *digits = extend(text, width);
    if (digits == NULL) {
        return;
    }
    for (; width >= 2; width -= 2, value /= 100) {
        const unsigned pair = (unsigned)(value % 100);
        digits[width - 1] = (char)('0' + pair % 10);
        digits[width - 2] = (char)('0' + pair / 10);
    }
    if (width == 1) {
        digits[0] = (char)('0' + value % 10);
    }
}

void text_add_decimal(struct text *text, uint64_t value) {
    size_t width = 1;
    for (uint64_t bound = 10; width < DECIMAL_MAX_LENGTH && value >= bound; bound *= 10) {
        width++;
    }
    text_add_padded(text, value, width);
}

void text_add_hex(struct text *text, uint64_t value, size_t width) {
    char *digits = extend(text, width);
    for (; digits != NULL && width > 0; width--, value >>= 4) {
        digits[width - 1] = "0123456789abcdef"[value & 0xf];
    }
}

void text_printf(struct text *text, const char *format, ...) {
    const size_t room = text->capacity - text->length;
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(text->data + text->length, room, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= room) {
        text->overflowed = true;
    } else {
        text->length += (size_t)length;
    }
}
