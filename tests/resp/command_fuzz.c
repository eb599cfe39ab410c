/* A command reads the same however it is cut up, and the same again once it is written out. */
#include "resp/command.h"
#include "resp/reply.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_round_trip(const struct resp_command *command) {
    static char buffer[2 * RESP_COMMAND_MAX];
    struct text written = text_over(buffer, sizeof buffer);
    resp_add_number(&written, '*', command->count);
    for (size_t i = 0; i < command->count; i++) {
        resp_add_bulk(&written, command->words[i]);
    }
    struct resp_command again;
    if (written.length < RESP_COMMAND_MAX) {
        INVARIANT(resp_command_parse(text_span(&written), &again) == RESP_COMPLETE);
        INVARIANT(again.length == written.length && again.count == command->count);
        for (size_t i = 0; i < command->count; i++) {
            INVARIANT(span_equal(again.words[i], command->words[i]));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct resp_command command;
    struct resp_command cut;
    for (span rest = {(const char *)data, size};
         resp_command_parse(rest, &command) == RESP_COMPLETE;
         rest = span_after(rest, command.length)) {
        INVARIANT(command.length > 0 && command.length <= rest.length);
        for (size_t length = 0; length < command.length && length < 200; length++) {
            INVARIANT(resp_command_parse(span_first(rest, length), &cut) == RESP_PARTIAL);
        }
        check_round_trip(&command);
    }
    return 0;
}
