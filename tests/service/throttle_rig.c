#include "throttle_rig.h"

#include <inttypes.h>
#include <stdio.h>

#include "resp/command.h"
#include "resp/reply.h"

span throttle_at(struct table *table, const char *line, int64_t elapsed_ns) {
    static char buffer[512];
    char input[256];
    snprintf(input, sizeof input, "%s\r\n", line);
    struct resp_command command;
    INVARIANT(resp_command_parse(span_of(input), &command) == RESP_COMPLETE);
    struct text reply = text_over(buffer, sizeof buffer);
    struct arena arena = {0};
    struct throttle throttle;
    struct error error;
    if (throttle_read((struct span_list){command.words, command.count}, &arena, &throttle,
                      &error)) {
        struct key_hash hash = key_hash_start(table);
        key_hash_add(&hash, 0, throttle.key);
        const struct check check = {table, &throttle.rule, hash.fingerprint, throttle.cost, false};
        const int64_t now_ns = 1800000000 * SECOND_NS + elapsed_ns;
        struct outcome outcome;
        limit_decide_one(&check, (struct instant){now_ns, now_ns}, &outcome, NULL);
        throttle_reply(&reply, &throttle, &outcome);
    } else {
        resp_add_error(&reply, span_of(error.message));
    }
    arena_release(&arena);
    return text_span(&reply);
}

const char *cell_reply(const int64_t numbers[static 5]) {
    static char buffer[256];
    struct text reply = text_over(buffer, sizeof buffer);
    text_add(&reply, SPAN("*5\r\n"));
    for (size_t i = 0; i < 5; i++) {
        text_printf(&reply, ":%" PRId64 "\r\n", numbers[i]);
    }
    text_add_char(&reply, '\0');
    return buffer;
}
