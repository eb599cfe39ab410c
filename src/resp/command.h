/* Reads a client's RESP commands: arrays of bulk strings, or a line of words. It allocates nothing,
 * and refuses a stated size before waiting for its bytes. */
#pragma once

#include "base/span.h"

enum { RESP_COMMAND_MAX = 16 * 1024, RESP_WORDS_MAX = 64 };

struct resp_command {
    size_t length;     /* of the input that it took */
    const char *fault; /* what is wrong, after RESP_MALFORMED */
    size_t count;      /* 0 for a blank line or an empty array, which get no reply */
    span words[RESP_WORDS_MAX];
};

enum resp_progress { RESP_COMPLETE, RESP_PARTIAL, RESP_MALFORMED };

/* The words lie in `input`. RESP_PARTIAL is only for input shorter than RESP_COMMAND_MAX. */
MUST_USE enum resp_progress resp_command_parse(span input, struct resp_command *command);
