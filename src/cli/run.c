#include <stdlib.h>

#include "admin/admin.h"
#include "cli/commands.h"
#include "cli/options.h"
#include "gateway/gateway.h"
#include "runtime/runtime.h"
#include "service/service.h"

/* NULL after saying what is wrong. */
static struct policy *policy_from_arguments(int argc, char **argv) {
    struct policy_flags flags = {0};
    const struct command_option options[] = {
        {.name = "--upstream", .value = &flags.upstream}, {.name = "--rate", .value = &flags.rate},
        {.name = "--burst", .value = &flags.burst},       {.name = "--key", .value = &flags.key},
        {.name = "--listen", .value = &flags.listen},     {0},
    };
    const int operand_count = parse_options(argc, argv, options);
    const bool has_flags = flags.upstream || flags.rate || flags.burst || flags.key || flags.listen;
    if (operand_count == 1 && !has_flags) {
        return policy_load(argv[1], stderr);
    }
    if (operand_count == 0 && flags.upstream != NULL && flags.rate != NULL) {
        return policy_from_flags(&flags, stderr);
    }
    if (operand_count == 1) {
        usage_error(argv[0], "give a policy file or flags, not both");
    } else if (operand_count >= 0) {
        usage_error(argv[0], "name one policy file, or give both --upstream and --rate");
    }
    return NULL;
}

static bool choose_loop(enum loop_kind *kind) {
    const char *name = getenv("HEADGATE_IO");
    const span asked = span_of(name != NULL ? name : "");
    *kind = span_equal_folded(asked, SPAN("epoll")) ? LOOP_EPOLL : LOOP_FASTEST;
    return *kind == LOOP_EPOLL || asked.length == 0 || span_equal_folded(asked, SPAN("io_uring"));
}

int command_run(int argc, char **argv) {
    struct admin admin;
    admin_init(&admin);
    struct runtime_settings settings = {.on_request = gateway_handle,
                                        .companion = &admin.companion};
    if (!choose_loop(&settings.loop_kind)) {
        return usage_error(argv[0], "HEADGATE_IO must be epoll or io_uring");
    }
    struct policy *policy = policy_from_arguments(argc, argv);
    static const int statuses[] = {[RUNTIME_DRAINED] = EXIT_SUCCESS,
                                   [RUNTIME_FAILED] = EXIT_FAILURE,
                                   [RUNTIME_BAD_POLICY] = EXIT_USAGE};
    if (policy == NULL) {
        return EXIT_USAGE;
    }
    settings.guest = service_new();
    if (settings.guest == NULL) {
        perror("headgate: cannot start");
        policy_free(policy);
        return EXIT_FAILURE;
    }
    const enum runtime_end end = runtime_run(policy, &settings);
    service_free(settings.guest);
    return statuses[end];
}
