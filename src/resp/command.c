#include "resp/command.h"

enum { LENGTH_DIGITS_MAX = 10 };

static const char too_long[] = "a command has at most 16384 bytes";
static const char too_many[] = "a command has at most 64 arguments";

static enum resp_progress malformed(struct resp_command *command, const char *fault) {
    command->fault = fault;
    return RESP_MALFORMED;
}

/* Takes a marker, which the caller has seen, then digits and CRLF. */
static inline enum resp_progress take_length(const char **cursor, const char *end, size_t *length) {
    const char *first = *cursor + 1;
    const char *next = first;
    size_t value = 0;
    while (next < end && ascii_is_digit(*next) && next - first < LENGTH_DIGITS_MAX) {
        value = value * 10 + (size_t)(*next++ - '0');
    }
    if (end - next < 2) {
        return RESP_PARTIAL;
    }
    *cursor = next + 2;
    *length = value;
    return next > first && memcmp(next, "\r\n", 2) == 0 ? RESP_COMPLETE : RESP_MALFORMED;
}

static enum resp_progress parse_array(span input, struct resp_command *command) {
    const char *next = input.data;
    const char *end = input.data + input.length;
    size_t count = 0;
    enum resp_progress progress = take_length(&next, end, &count);
    if (progress != RESP_COMPLETE || count > RESP_WORDS_MAX) {
        command->fault = progress == RESP_COMPLETE ? too_many : "invalid multibulk length";
        return progress == RESP_PARTIAL ? progress : RESP_MALFORMED;
    }
    for (size_t i = 0; i < count; i++) {
        if (next == end) {
            return RESP_PARTIAL;
        }
        if (*next != '$') {
            return malformed(command, "expected '$'");
        }
        size_t length = 0;
        progress = take_length(&next, end, &length);
        if (progress != RESP_COMPLETE) {
            command->fault = "invalid bulk length";
            return progress;
        }
        if ((size_t)(end - next) < length + 2) {
            return length > RESP_COMMAND_MAX ? malformed(command, too_long) : RESP_PARTIAL;
        }
        if (memcmp(next + length, "\r\n", 2) != 0) {
            return malformed(command, "an argument is longer than its stated length");
        }
        command->words[i] = (span){next, length};
        next += length + 2;
    }
    command->count = count;
    command->length = (size_t)(next - input.data);
    return RESP_COMPLETE;
}

static enum resp_progress parse_line(span input, struct resp_command *command) {
    const char *newline = memchr(input.data, '\n', input.length);
    if (newline == NULL) {
        return RESP_PARTIAL;
    }
    span rest = span_between(input.data, newline);
    command->length = rest.length + 1;
    command->count = 0;
    rest.length -= rest.length > 0 && newline[-1] == '\r';
    /* Redis would drop the quotes, so keeping them would name another key. */
    if (memchr(rest.data, '"', rest.length) != NULL ||
        memchr(rest.data, '\'', rest.length) != NULL) {
        return malformed(command, "an inline command cannot hold quotes; send an array");
    }
    while ((rest = span_trim(rest)).length > 0) {
        if (command->count == RESP_WORDS_MAX) {
            return malformed(command, too_many);
        }
        command->words[command->count++] = span_cut(&rest, ' ');
    }
    return RESP_COMPLETE;
}

enum resp_progress resp_command_parse(span input, struct resp_command *command) {
    if (input.length == 0) {
        return RESP_PARTIAL;
    }
    const bool is_cut = input.length >= RESP_COMMAND_MAX;
    input.length = is_cut ? RESP_COMMAND_MAX : input.length;
    const enum resp_progress progress =
        input.data[0] == '*' ? parse_array(input, command) : parse_line(input, command);
    return progress == RESP_PARTIAL && is_cut ? malformed(command, too_long) : progress;
}
