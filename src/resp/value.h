/* RESP2, the wire format of Redis. Reading allocates nothing, whatever sizes the bytes claim. */
#pragma once

#include "base/text.h"

enum resp_kind { RESP_STATUS, RESP_ERROR, RESP_INTEGER, RESP_BULK, RESP_NIL, RESP_ARRAY };

struct resp_value {
    enum resp_kind kind;
    span text;      /* of an array: the elements that resp_next has not taken */
    int64_t number; /* an integer, or how many those elements are */
};

enum resp_result { RESP_READ, RESP_INCOMPLETE, RESP_MALFORMED };

/* Takes one whole value out of `*bytes`, which it points into. Otherwise they stay as they are. */
MUST_USE enum resp_result resp_read(span *bytes, struct resp_value *value);

/* Takes the first element out of an array. Past the end, or of anything else, it is RESP_NIL. */
struct resp_value resp_next(struct resp_value *array);

/* Whether the value is an error whose first word is `code`. */
bool resp_is_error(const struct resp_value *value, const char *code);

/* The most that resp_add_command writes. */
size_t resp_command_size(const span *arguments, size_t count);
void resp_add_command(struct text *text, const span *arguments, size_t count);
