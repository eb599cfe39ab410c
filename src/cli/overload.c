#include <stdio.h>

#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/options.h"

static json_int_t number(const json_t *object, const char *name) {
    return json_integer_value(json_object_get(object, name));
}

static void print_states(const json_t *answer) {
    const json_t *upstreams = json_object_get(answer, "upstreams");
    for (size_t i = 0; i < json_array_size(upstreams); i++) {
        const json_t *upstream = json_array_get(upstreams, i);
        const span name = json_text(json_object_get(upstream, "upstream"));
        const span state = json_text(json_object_get(upstream, "state"));
        printf("%.*s: %.*s%s; ", SPAN_ARGS(name), SPAN_ARGS(state),
               json_is_true(json_object_get(upstream, "pinned")) ? " (pinned)" : "");
        if (number(upstream, "max_concurrency") == 0) {
            puts("it has no max_concurrency, so nothing waits or is shed");
            continue;
        }
        printf("%lld of %lld%s in flight, %lld waiting, %lld shed since the start\n",
               number(upstream, "in_flight"), number(upstream, "max_concurrency"),
               json_is_true(json_object_get(upstream, "auto")) ? " (auto)" : "",
               number(upstream, "waiting"), number(upstream, "shed"));
    }
}

int command_overload(int argc, char **argv) {
    char target[ADMIN_TARGET_MAX];
    struct admin_request request = {.command = argv[0],
                                    .method = "GET",
                                    .target = text_over(target, sizeof target),
                                    .print = print_states};
    const char *state = NULL;
    const char *unpin = NULL;
    const struct command_option options[] = {
        {.name = "--pin", .value = &state},
        {.name = "--unpin", .value = &unpin, .is_switch = true},
        ADMIN_OPTIONS(request),
        {0}};
    const int count = parse_options(argc, argv, options);
    if (count < 0) {
        return EXIT_USAGE;
    }
    if (count != 1 + (state != NULL) + (unpin != NULL) || count > 2) {
        return usage_error(argv[0],
                           "name the policy file and, with --pin or --unpin, one upstream");
    }
    request.file = argv[1];
    text_add(&request.target, SPAN("/api/overload"));
    if (count == 2) {
        request.method = state != NULL ? "PUT" : "DELETE";
        admin_add_segment(&request, argv[2]);
        admin_add_member(&request, "state", state);
    }
    return admin_send(&request);
}
