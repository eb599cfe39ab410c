#include "cli/admin_client.h"
#include "cli/admin_print.h"
#include "cli/commands.h"
#include "cli/options.h"

struct key_flags {
    const char *rate, *burst, *queue, *max, *unlimited, *duration, *reason; /* of set */
    const char *amount;                                                     /* of credit */
    const char *plan, *ip;
};

static const struct action {
    const char *name;
    const char *method;
    const char *collection;
} actions[] = {{"show", "GET", "keys"},    {"reset", "DELETE", "keys"},      {"set", "PUT", "keys"},
               {"credit", "POST", "keys"}, {"unset", "DELETE", "overrides"}, {"list", "GET", NULL}};

static const struct action *find_action(const char *name) {
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        if (strcmp(name, actions[i].name) == 0) {
            return &actions[i];
        }
    }
    return NULL;
}

/* Returns NULL, or what is wrong. */
static const char *check_flags(const struct action *action, const struct key_flags *flags) {
    const bool has_numbers =
        flags->rate || flags->burst || flags->queue || flags->max || flags->unlimited;
    if (strcmp(action->name, "set") == 0 && !has_numbers) {
        return "set needs --rate, --burst, --queue, --max or --unlimited";
    }
    if (strcmp(action->name, "set") != 0 && (has_numbers || flags->duration || flags->reason)) {
        return "--rate, --for and the like go with set";
    }
    if ((strcmp(action->name, "credit") == 0) != (flags->amount != NULL)) {
        return "credit, and only credit, takes an amount: after the key, or as --amount";
    }
    return NULL;
}

static void add_body(struct admin_request *request, const struct key_flags *flags) {
    admin_add_member(request, "rate", flags->rate);
    admin_add_member(request, "burst", flags->burst);
    admin_add_member(request, "queue", flags->queue);
    admin_add_member(request, "max", flags->max);
    admin_add_member(request, "for", flags->duration);
    admin_add_member(request, "reason", flags->reason);
    admin_add_member(request, "credit", flags->amount);
    if (flags->unlimited != NULL) {
        json_object_set_new(request->body, "unlimited", json_true());
    }
}

/* The operands are ACTION FILE LIMIT KEY..., from argv[1]. */
static int send_action(struct admin_request *request, const struct action *action,
                       struct key_flags *flags, char **argv, int count) {
    if (strcmp(action->name, "credit") == 0 && flags->amount == NULL && count > 3) {
        flags->amount = argv[count--];
    }
    const char *problem = check_flags(action, flags);
    if (problem != NULL) {
        return usage_error(request->command, "%s", problem);
    }
    request->file = argv[2];
    request->method = action->method;
    if (action->collection == NULL) {
        text_add(&request->target, SPAN("/api/overrides"));
        request->print = print_orders;
        return admin_send(request);
    }
    text_add(&request->target, SPAN("/api/limits"));
    admin_add_segment(request, argv[3]);
    admin_add_segment(request, action->collection);
    for (int i = 4; i <= count; i++) {
        admin_add_segment(request, argv[i]);
    }
    admin_add_parameter(request, "plan", flags->plan);
    admin_add_parameter(request, "ip", flags->ip);
    /* The gateway can then tell two values from one that has a slash. */
    char value_count[DECIMAL_MAX_LENGTH];
    snprintf(value_count, sizeof value_count, "%d", count - 3);
    admin_add_parameter(request, "values", value_count);
    if (action->method[0] == 'P') {
        add_body(request, flags);
    }
    return admin_send(request);
}

int command_key(int argc, char **argv) {
    char target[ADMIN_TARGET_MAX];
    struct admin_request request = {
        .command = argv[0], .target = text_over(target, sizeof target), .print = print_key};
    struct key_flags flags = {0};
    const struct command_option options[] = {
        {.name = "--rate", .value = &flags.rate},
        {.name = "--burst", .value = &flags.burst},
        {.name = "--queue", .value = &flags.queue},
        {.name = "--max", .value = &flags.max},
        {.name = "--unlimited", .value = &flags.unlimited, .is_switch = true},
        {.name = "--for", .value = &flags.duration},
        {.name = "--reason", .value = &flags.reason},
        {.name = "--amount", .value = &flags.amount},
        {.name = "--plan", .value = &flags.plan},
        {.name = "--ip", .value = &flags.ip},
        ADMIN_OPTIONS(request),
        {0}};
    const int count = parse_options(argc, argv, options);
    if (count < 0) {
        return EXIT_USAGE;
    }
    const struct action *action = count > 0 ? find_action(argv[1]) : NULL;
    if (action == NULL) {
        return usage_error(argv[0], "say show, reset, credit, set, unset or list; `headgate "
                                    "api-key` makes an API key");
    }
    if (action->collection == NULL ? count != 2 : count < 3) {
        return usage_error(argv[0], action->collection == NULL
                                        ? "name one policy file"
                                        : "name the policy file, the limit and the key");
    }
    return send_action(&request, action, &flags, argv, count);
}
