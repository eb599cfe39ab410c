#include <stdio.h>
#include <time.h>

#include "cli/admin_client.h"
#include "cli/commands.h"
#include "cli/options.h"

/* The gateway has already replaced control characters in names. */
static size_t print_list(const json_t *list, const char *counted, const char *heading) {
    if (json_array_size(list) > 0) {
        printf("\n%s\n", heading);
    }
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *entry = json_array_get(list, i);
        printf("%12lld  %-24.*s  by %.*s\n", json_integer_value(json_object_get(entry, counted)),
               SPAN_ARGS(json_text(json_object_get(entry, "name"))),
               SPAN_ARGS(json_text(json_object_get(entry, "limit"))));
    }
    return json_array_size(list);
}

static void print_top(const json_t *answer) {
    static const char *const lists[][3] = {
        {"keys", "refused", "Keys of limits"},
        {"users", "refused", "Users"},
        {"apiKeys", "refused", "API keys"},
        {"tenants", "refused", "Tenants"},
        {"addresses", "refused", "Addresses"},
        {"impatient", "early", "Returned before Retry-After"},
    };
    const time_t since_s = json_integer_value(json_object_get(answer, "sinceMs")) / 1000;
    char since[64] = "";
    struct tm parts;
    if (localtime_r(&since_s, &parts) != NULL) {
        strftime(since, sizeof since, "%Y-%m-%d %H:%M:%S %Z", &parts);
    }
    printf("Refused most by this instance since %s\n", since);
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        count += print_list(json_object_get(answer, lists[i][0]), lists[i][1], lists[i][2]);
    }
    if (count == 0) {
        puts("\nNobody was refused.");
    }
}

int command_top(int argc, char **argv) {
    char target[ADMIN_TARGET_MAX];
    struct admin_request request = {.command = argv[0],
                                    .method = "GET",
                                    .target = text_over(target, sizeof target),
                                    .print = print_top};
    const char *range = NULL;
    const char *most = NULL;
    const struct command_option options[] = {{.name = "--range", .value = &range},
                                             {.name = "--count", .value = &most},
                                             ADMIN_OPTIONS(request),
                                             {0}};
    const int count = parse_options(argc, argv, options);
    if (count != 1) {
        return count < 0 ? EXIT_USAGE : usage_error(argv[0], "name the policy file");
    }
    request.file = argv[1];
    text_add(&request.target, SPAN("/api/top"));
    admin_add_parameter(&request, "range", range);
    admin_add_parameter(&request, "count", most);
    return admin_send(&request);
}
