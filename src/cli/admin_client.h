/* How a command calls the admin API of the gateway that serves a policy file. */
#pragma once

#include "auth/json.h"
#include "base/text.h"

enum { ADMIN_TARGET_MAX = 16 * 1024 };

struct admin_request {
    const char *command; /* for messages */
    const char *file;
    const char *address; /* --admin, or NULL for the file's */
    const char *as_json; /* --json, or NULL */
    const char *method;
    struct text target;
    json_t *body; /* or NULL; admin_send takes it over */
    void (*print)(const json_t *answer);
};

/* The rows of struct command_option that every such command has. */
#define ADMIN_OPTIONS(request)                                                                     \
    {.name = "--admin", .value = &(request).address}, {                                            \
        .name = "--json", .value = &(request).as_json, .is_switch = true                           \
    }

/* Adds a slash and the escaped text to the target's path. */
void admin_add_segment(struct admin_request *request, const char *text);

/* These two do nothing if `value` is NULL. */
void admin_add_parameter(struct admin_request *request, const char *name, const char *value);
void admin_add_member(struct admin_request *request, const char *name, const char *value);

/* Prints the answer, or what went wrong, and returns the exit status. */
int admin_send(struct admin_request *request);
