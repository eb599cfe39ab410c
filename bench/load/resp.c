/* Sends a request's body as one command, and reads only replies that are arrays of integers. */
#include "base/text.h"
#include "protocol.h"
#include "resized.h"

enum { COMMAND_MAX = 1024 };

struct session {
    struct connection *connection;
    uint64_t *statuses;
    char marker; /* of the line being read, or NUL between lines */
    uint64_t number;
    uint64_t items_left;
    bool is_first_item;
};

static void *begin(struct connection *connection, uint64_t statuses[static STATUS_LIMIT]) {
    struct session *session = resized(NULL, 1, sizeof *session);
    *session = (struct session){.connection = connection, .statuses = statuses};
    return session;
}

static void queue_request(void *opaque, const struct request *request) {
    const struct session *session = opaque;
    char buffer[COMMAND_MAX];
    struct text command = text_over(buffer, sizeof buffer);
    size_t count = 1;
    for (size_t i = 0; i < request->body.length; i++) {
        count += request->body.data[i] == ' ';
    }
    text_add_char(&command, '*');
    text_add_decimal(&command, count);
    for (span rest = request->body; count-- > 0;) {
        const span word = span_cut(&rest, ' ');
        text_add(&command, SPAN("\r\n$"));
        text_add_decimal(&command, word.length);
        text_add(&command, SPAN("\r\n"));
        text_add(&command, word);
    }
    text_add(&command, SPAN("\r\n"));
    if (command.overflowed) {
        errx(2, "a command is longer than %d bytes", COMMAND_MAX);
    }
    connection_queue(session->connection, text_span(&command));
}

/* Returns whether the line ends a reply. */
static bool end_line(struct session *session) {
    if (session->marker == '*') {
        session->items_left = session->number;
    } else {
        session->items_left--;
        session->statuses[session->number % STATUS_LIMIT] += session->is_first_item;
    }
    session->is_first_item = session->marker == '*';
    session->marker = '\0';
    session->number = 0;
    return session->items_left == 0;
}

static size_t consume(void *opaque, span input) {
    struct session *session = opaque;
    size_t completed = 0;
    for (size_t i = 0; i < input.length; i++) {
        const char byte = input.data[i];
        if (session->marker == '\0') {
            session->marker = byte;
            if (byte != (session->items_left > 0 ? ':' : '*')) {
                errx(EXIT_FAILURE, "unexpected reply: %.*s", SPAN_ARGS(span_after(input, i)));
            }
        } else if (ascii_is_digit(byte)) {
            session->number = session->number * 10 + (uint64_t)(byte - '0');
        } else if (byte == '\n') {
            completed += end_line(session);
        }
    }
    return completed;
}

const struct protocol resp = {
    .begin = begin,
    .queue_request = queue_request,
    .consume = consume,
    .end = free,
};
