#include "cli/options.h"

#include <stdarg.h>

#include "cli/commands.h"
#include "policy/faults.h"

int usage_error(const char *command, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "headgate %s: ", command);
    vfprintf(stderr, format, arguments);
    fprintf(stderr, "\nSee `headgate %s --help`.\n", command);
    va_end(arguments);
    return EXIT_USAGE;
}

static const struct command_option *find_option(const char *command, span name,
                                                const struct command_option *options) {
    struct suggestion suggestion = {.written = name};
    for (; options->name != NULL; options++) {
        if (span_equal(name, span_of(options->name))) {
            return options;
        }
        suggestion_offer(&suggestion, span_of(options->name));
    }
    /* Every flag starts with the same two dashes, which alone make none of them close. */
    if (suggestion.best.length > 0 && suggestion.distance <= 2) {
        usage_error(command, "unknown flag %.*s; did you mean %.*s?", EXCERPT(name),
                    SPAN_ARGS(suggestion.best));
    } else {
        usage_error(command, "unknown flag %.*s", EXCERPT(name));
    }
    return NULL;
}

/* Reads the flag at argv[*position], and moves past its value. */
static bool parse_option(int argc, char **argv, int *position,
                         const struct command_option *options) {
    span attached = span_of(argv[*position]);
    const span name = span_cut(&attached, '=');
    const bool has_attached = name.data[name.length] == '=';
    const struct command_option *option = find_option(argv[0], name, options);
    if (option == NULL) {
        return false;
    }
    const bool has_next = *position + 1 < argc && strncmp(argv[*position + 1], "--", 2) != 0;
    const char *problem = NULL;
    if (*option->value != NULL) {
        problem = "is given twice";
    } else if (option->is_switch) {
        *option->value = option->name;
        problem = has_attached ? "takes no value" : NULL;
    } else if (has_attached || has_next) {
        *option->value = has_attached ? attached.data : argv[++*position];
    } else {
        problem = "needs a value";
    }
    if (problem != NULL) {
        usage_error(argv[0], "%s %s", option->name, problem);
    }
    return problem == NULL;
}

int parse_options(int argc, char **argv, const struct command_option *options) {
    int operand_count = 0;
    bool flags_ended = false;
    for (int i = 1; i < argc; i++) {
        if (flags_ended || argv[i][0] != '-' || argv[i][1] == '\0') {
            argv[++operand_count] = argv[i];
        } else if (strcmp(argv[i], "--") == 0) {
            flags_ended = true;
        } else if (!parse_option(argc, argv, &i, options)) {
            return -1;
        }
    }
    return operand_count;
}
