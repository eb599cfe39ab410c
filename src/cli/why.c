#include "cli/admin_client.h"
#include "cli/admin_print.h"
#include "cli/commands.h"
#include "cli/options.h"

int command_why(int argc, char **argv) {
    char target[ADMIN_TARGET_MAX];
    struct admin_request request = {.command = argv[0],
                                    .method = "GET",
                                    .target = text_over(target, sizeof target),
                                    .print = print_why};
    struct {
        const char *user, *tenant, *api_key, *ip, *plan;
    } flags = {0};
    const struct command_option options[] = {{.name = "--user", .value = &flags.user},
                                             {.name = "--tenant", .value = &flags.tenant},
                                             {.name = "--api-key", .value = &flags.api_key},
                                             {.name = "--ip", .value = &flags.ip},
                                             {.name = "--plan", .value = &flags.plan},
                                             ADMIN_OPTIONS(request),
                                             {0}};
    const int count = parse_options(argc, argv, options);
    if (count != 1 || !(flags.user || flags.tenant || flags.api_key || flags.ip)) {
        return count < 0 ? EXIT_USAGE
                         : usage_error(argv[0], "name the policy file, and give --user, --tenant, "
                                                "--api-key or --ip");
    }
    request.file = argv[1];
    text_add(&request.target, SPAN("/api/why"));
    admin_add_parameter(&request, "user", flags.user);
    admin_add_parameter(&request, "tenant", flags.tenant);
    admin_add_parameter(&request, "api_key", flags.api_key);
    admin_add_parameter(&request, "ip", flags.ip);
    admin_add_parameter(&request, "plan", flags.plan);
    return admin_send(&request);
}
