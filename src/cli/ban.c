#include "cli/admin_client.h"
#include "cli/admin_print.h"
#include "cli/commands.h"
#include "cli/options.h"

struct ban_flags {
    const char *ip, *user, *tenant, *api_key, *limit, *id;
    const char *duration, *reason, *lift;
};

static void add_subject(struct admin_request *request, const struct ban_flags *flags, char **values,
                        int count) {
    admin_add_member(request, "ip", flags->ip);
    admin_add_member(request, "user", flags->user);
    admin_add_member(request, "tenant", flags->tenant);
    admin_add_member(request, "api_key", flags->api_key);
    admin_add_member(request, "limit", flags->limit);
    admin_add_member(request, "for", flags->duration);
    admin_add_member(request, "reason", flags->reason);
    if (flags->limit != NULL) {
        json_t *key = json_array();
        for (int i = 0; i < count; i++) {
            json_array_append_new(key, json_string(values[i]));
        }
        json_object_set_new(request->body, "key", key);
    }
}

/* `values` are the operands after the file: a limit's key, or else an address. */
static int send_ban(struct admin_request *request, struct ban_flags *flags, char **values,
                    int count) {
    if (count == 1 && flags->limit == NULL && flags->ip == NULL) {
        flags->ip = values[--count];
    }
    const int subjects = (flags->ip != NULL) + (flags->user != NULL) + (flags->tenant != NULL) +
                         (flags->api_key != NULL) + (flags->limit != NULL) + (flags->id != NULL);
    const bool has_terms = flags->duration != NULL || flags->reason != NULL;
    if (subjects > 1 || (count > 0 && flags->limit == NULL) ||
        (subjects == 0 && (has_terms || flags->lift != NULL))) {
        return usage_error(request->command, "name one address, user, tenant, API key or key");
    }
    if (flags->lift != NULL ? has_terms : flags->id != NULL) {
        return usage_error(request->command, "--id goes with --lift; --for and --reason do not");
    }
    request->method = subjects == 0 ? "GET" : flags->lift != NULL ? "DELETE" : "POST";
    request->print = subjects == 0 ? print_orders : flags->lift != NULL ? print_lifted : print_ban;
    text_add(&request->target, SPAN("/api/bans"));
    if (flags->id != NULL) {
        admin_add_segment(request, flags->id);
    } else if (subjects > 0) {
        add_subject(request, flags, values, count);
    }
    return admin_send(request);
}

int command_ban(int argc, char **argv) {
    char target[ADMIN_TARGET_MAX];
    struct admin_request request = {.command = argv[0], .target = text_over(target, sizeof target)};
    struct ban_flags flags = {0};
    const struct command_option options[] = {
        {.name = "--ip", .value = &flags.ip},
        {.name = "--user", .value = &flags.user},
        {.name = "--tenant", .value = &flags.tenant},
        {.name = "--api-key", .value = &flags.api_key},
        {.name = "--limit", .value = &flags.limit},
        {.name = "--id", .value = &flags.id},
        {.name = "--for", .value = &flags.duration},
        {.name = "--reason", .value = &flags.reason},
        {.name = "--lift", .value = &flags.lift, .is_switch = true},
        ADMIN_OPTIONS(request),
        {0}};
    const int count = parse_options(argc, argv, options);
    if (count < 1) {
        return count < 0 ? EXIT_USAGE : usage_error(argv[0], "name the policy file");
    }
    request.file = argv[1];
    return send_ban(&request, &flags, argv + 2, count - 1);
}
