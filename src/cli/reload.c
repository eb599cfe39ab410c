#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/options.h"

static void print_message(const json_t *answer) {
    printf("%.*s\n", SPAN_ARGS(json_text(json_object_get(answer, "message"))));
}

int command_reload(int argc, char **argv) {
    char target[sizeof "/api/reload"];
    struct admin_request request = {.command = argv[0],
                                    .method = "POST",
                                    .target = text_over(target, sizeof target),
                                    .print = print_message};
    const struct command_option options[] = {ADMIN_OPTIONS(request), {0}};
    const int count = parse_options(argc, argv, options);
    if (count != 1) {
        return count < 0 ? EXIT_USAGE : usage_error(argv[0], "name one policy file");
    }
    request.file = argv[1];
    text_add(&request.target, SPAN("/api/reload"));
    return admin_send(&request);
}
