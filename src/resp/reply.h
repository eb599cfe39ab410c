/* Writes the replies of a RESP server. They read the same in RESP2 and RESP3. */
#pragma once

#include "base/text.h"

enum { RESP_INTEGER_MAX = DECIMAL_MAX_LENGTH + 4 };

/* `marker` is ':' for an integer, '*' for an array's length or '%' for a map's. */
static inline void resp_add_number(struct text *reply, char marker, uint64_t value) {
    if (value < 10) {
        text_add(reply, (span){(const char[]){marker, (char)('0' + value), '\r', '\n'}, 4});
        return;
    }
    text_add_char(reply, marker);
    text_add_digits(reply, value);
    text_add(reply, SPAN("\r\n"));
}

void resp_add_bulk(struct text *reply, span bytes);

/* The message starts with its code, such as ERR. Its control characters become spaces. */
void resp_add_error(struct text *reply, span message);
