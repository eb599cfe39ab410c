#include "resp/greeting.h"

void resp_write_command(struct socket *socket, const span *arguments, size_t count) {
    struct text text = socket_reserve(socket, resp_command_size(arguments, count));
    resp_add_command(&text, arguments, count);
    socket_commit(socket, &text);
}

static enum greeting_step step_from(const struct resp_access *access, enum greeting_step step) {
    if (step == GREETING_AUTH && access->password.length == 0 && access->username.length == 0) {
        step = GREETING_SELECT;
    }
    return step == GREETING_SELECT && access->database == 0 ? GREETING_HELLO : step;
}

enum greeting_step greeting_send(struct socket *socket, const struct resp_access *access) {
    if (access->username.length > 0) {
        resp_write_command(socket, (span[]){SPAN("AUTH"), access->username, access->password}, 3);
    } else if (access->password.length > 0) {
        resp_write_command(socket, (span[]){SPAN("AUTH"), access->password}, 2);
    }
    if (access->database != 0) {
        char digits[DECIMAL_MAX_LENGTH];
        struct text number = text_over(digits, sizeof digits);
        text_add_decimal(&number, access->database);
        resp_write_command(socket, (span[]){SPAN("SELECT"), text_span(&number)}, 2);
    }
    /* Unlike ROLE and INFO, it is open to every user. */
    resp_write_command(socket, (span[]){SPAN("HELLO"), SPAN("2")}, 2);
    return step_from(access, GREETING_AUTH);
}

static span field_of(struct resp_value hello, const char *name) {
    while (hello.kind == RESP_ARRAY && hello.number > 0) {
        const bool found = span_equal(resp_next(&hello).text, span_of(name));
        const struct resp_value value = resp_next(&hello);
        if (found) {
            return value.text;
        }
    }
    return SPAN("");
}

static enum greeting_result misconfigured(struct text *why, const char *sentence) {
    text_add(why, span_of(sentence));
    return GREETING_MISCONFIGURED;
}

/* A proxy may not know HELLO, and is then taken on trust. */
static enum greeting_result read_hello(enum resp_role role, struct resp_value reply,
                                       struct text *why) {
    const span mode = field_of(reply, "mode");
    if (span_equal(mode, SPAN("cluster")) && role != RESP_CLUSTER_NODE) {
        return misconfigured(why, "it is a node of a cluster; set cluster: true");
    }
    if (span_equal(mode, SPAN("sentinel")) && role != RESP_SENTINEL) {
        return misconfigured(why, "it is a Sentinel; name the primary with sentinel: NAME");
    }
    if (span_equal(mode, SPAN("standalone")) && role == RESP_SENTINEL) {
        return misconfigured(why, "it is no Sentinel; with sentinel, url lists the Sentinels");
    }
    if (span_equal(field_of(reply, "role"), SPAN("replica")) && role == RESP_PRIMARY) {
        text_add(why, SPAN("it is a replica"));
        return GREETING_NOT_NOW;
    }
    return GREETING_FINE;
}

enum greeting_result greeting_read(const struct resp_access *access, enum greeting_step *step,
                                   struct resp_value reply, struct text *why) {
    const enum greeting_step answered = *step;
    *step = step_from(access, (enum greeting_step)(answered + 1));
    /* A Sentinel is offered the primary's password, which it may have no use for. */
    const bool optional = answered == GREETING_AUTH && access->role == RESP_SENTINEL;
    if (reply.kind != RESP_ERROR || optional) {
        return answered == GREETING_HELLO ? read_hello(access->role, reply, why) : GREETING_FINE;
    }
    const bool crowded = span_starts_with(reply.text, SPAN("ERR max number of clients"));
    if (resp_is_error(&reply, "WRONGPASS")) {
        return misconfigured(why, "it refused the user name or the password");
    }
    if (resp_is_error(&reply, "NOAUTH")) {
        return misconfigured(why, access->password.length > 0
                                      ? "it refused the password"
                                      : "it needs a password, as in redis://:PASSWORD@HOST");
    }
    if (answered == GREETING_SELECT && resp_is_error(&reply, "NOPERM")) {
        return misconfigured(why, "the user may not choose a database; give it +select");
    }
    if (crowded || !resp_is_error(&reply, "ERR")) {
        text_printf(why, "%.*s", (int)(reply.text.length < 100 ? reply.text.length : 100),
                    reply.text.data);
        return answered == GREETING_HELLO && resp_is_error(&reply, "NOPERM") ? GREETING_FINE
                                                                             : GREETING_NOT_NOW;
    }
    /* These are not quoted, as an error about a command may repeat its arguments. */
    if (answered == GREETING_AUTH) {
        return misconfigured(why, "it takes no password; remove that from the URL");
    }
    if (answered == GREETING_SELECT) {
        text_printf(why, "it has no database %u", access->database);
        return GREETING_MISCONFIGURED;
    }
    return GREETING_FINE;
}
