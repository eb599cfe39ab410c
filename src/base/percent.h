/* Percent-escapes (RFC 3986, 2.1). */
#pragma once

#include "base/span.h"

/* Takes one byte out of text that is not empty. A % that starts no escape stands for itself. */
static inline char percent_take(span *rest, bool *escaped) {
    const int high =
        rest->length >= 3 && rest->data[0] == '%' ? ascii_hex_value(rest->data[1]) : -1;
    const int low = high >= 0 ? ascii_hex_value(rest->data[2]) : -1;
    *escaped = low >= 0;
    const char byte = (char)(*escaped ? high * 16 + low : rest->data[0]);
    *rest = span_after(*rest, *escaped ? 3 : 1);
    return byte;
}
