#include "service/resp/manners.h"

#include "resp/reply.h"
#include "service/desk.h"

/* Clients choose their commands by this. */
#define REDIS_VERSION "7.0.0"

#define OK SPAN("+OK\r\n")

struct turn {
    struct resp_client *client;
    const struct worker *worker;
    const span *arguments;
    size_t count;
    struct text *reply;
};

/* There is one token, so any user name will do. */
static bool log_in(const struct turn *turn, span token) {
    const bool accepted = service_accepts(turn->worker, token);
    turn->client->is_authenticated |= accepted;
    if (!accepted) {
        resp_add_error(turn->reply, SPAN("WRONGPASS the password must be the service's token"));
    }
    return accepted;
}

static void auth(const struct turn *turn) {
    if (log_in(turn, turn->arguments[turn->count - 1])) {
        text_add(turn->reply, OK);
    }
}

static void demand_login(struct text *reply) {
    resp_add_error(reply, SPAN("NOAUTH Authentication required."));
}

static bool read_hello_options(const struct turn *turn) {
    for (size_t i = 1; i < turn->count; i += 2) {
        if (i + 2 < turn->count && span_equal_folded(turn->arguments[i], SPAN("AUTH"))) {
            if (!log_in(turn, turn->arguments[++i + 1])) {
                return false;
            }
        } else if (i + 1 == turn->count ||
                   !span_equal_folded(turn->arguments[i], SPAN("SETNAME"))) {
            resp_add_error(turn->reply, SPAN("ERR Syntax error in HELLO option"));
            return false;
        }
    }
    if (!turn->client->is_authenticated) {
        demand_login(turn->reply);
    }
    return turn->client->is_authenticated;
}

static void hello(const struct turn *turn) {
    uint64_t version = turn->client->speaks_resp3 ? 3 : 2;
    if (turn->count > 0 &&
        (!span_to_u64(turn->arguments[0], &version) || version < 2 || version > 3)) {
        resp_add_error(turn->reply, SPAN("NOPROTO unsupported protocol version"));
        return;
    }
    if (!read_hello_options(turn)) {
        return;
    }
    turn->client->speaks_resp3 = version == 3;
    text_add(turn->reply, version == 3 ? SPAN("%7\r\n") : SPAN("*14\r\n"));
    text_add(turn->reply, SPAN("$6\r\nserver\r\n$8\r\nheadgate\r\n$7\r\nversion\r\n"));
    resp_add_bulk(turn->reply, SPAN(REDIS_VERSION));
    resp_add_bulk(turn->reply, SPAN("proto"));
    resp_add_number(turn->reply, ':', version);
    text_add(turn->reply, SPAN("$2\r\nid\r\n:1\r\n$4\r\nmode\r\n$10\r\nstandalone\r\n"
                               "$4\r\nrole\r\n$6\r\nmaster\r\n$7\r\nmodules\r\n*0\r\n"));
}

static void quit(const struct turn *turn) {
    turn->client->is_leaving = true;
    text_add(turn->reply, OK);
}

/* The start of an HTTP request, whose body a web page could fill with commands. */
static void hang_up(const struct turn *turn) {
    turn->client->is_leaving = true;
    resp_add_error(turn->reply, SPAN("ERR this port speaks RESP, not HTTP"));
}

static void echo(const struct turn *turn) {
    if (turn->count == 0) {
        text_add(turn->reply, SPAN("+PONG\r\n"));
    } else {
        resp_add_bulk(turn->reply, turn->arguments[0]);
    }
}

static void info(const struct turn *turn) {
    resp_add_bulk(turn->reply,
                  SPAN("# Server\r\nserver_name:headgate\r\nredis_version:" REDIS_VERSION
                       "\r\nredis_mode:standalone\r\n\r\n# Persistence\r\nloading:0\r\n"
                       "\r\n# Replication\r\nrole:master\r\n"));
}

/* Accepting another database would merge keys that Redis keeps apart. */
static void select_database(const struct turn *turn) {
    text_add(turn->reply,
             span_equal(turn->arguments[0], SPAN("0"))
                 ? OK
                 : SPAN("-ERR DB index is out of range; there is only database 0\r\n"));
}

static void describe_client(const struct turn *turn) {
    const span what = turn->arguments[0];
    text_add(turn->reply,
             span_equal_folded(what, SPAN("SETINFO")) || span_equal_folded(what, SPAN("SETNAME"))
                 ? OK
                 : SPAN("-ERR unknown subcommand; CLIENT has SETINFO and SETNAME\r\n"));
}

static void list_commands(const struct turn *turn) {
    const bool is_map = turn->client->speaks_resp3 && turn->count > 0 &&
                        span_equal_folded(turn->arguments[0], SPAN("DOCS"));
    resp_add_number(turn->reply, is_map ? '%' : '*', 0);
}

static const struct manner {
    span name;
    void (*reply)(const struct turn *turn);
    size_t least, most; /* arguments */
    bool is_open;       /* to a client that has not logged in */
} manners[] = {
    {SPAN_INIT("AUTH"), auth, 1, 2, true},
    {SPAN_INIT("HELLO"), hello, 0, RESP_WORDS_MAX, true},
    {SPAN_INIT("QUIT"), quit, 0, RESP_WORDS_MAX, true},
    {SPAN_INIT("POST"), hang_up, 0, RESP_WORDS_MAX, true},
    {SPAN_INIT("Host:"), hang_up, 0, RESP_WORDS_MAX, true},
    {SPAN_INIT("PING"), echo, 0, 1, false},
    {SPAN_INIT("ECHO"), echo, 1, 1, false},
    {SPAN_INIT("INFO"), info, 0, RESP_WORDS_MAX, false},
    {SPAN_INIT("SELECT"), select_database, 1, 1, false},
    {SPAN_INIT("CLIENT"), describe_client, 1, RESP_WORDS_MAX, false},
    {SPAN_INIT("COMMAND"), list_commands, 0, RESP_WORDS_MAX, false},
};

void manners_reply(struct resp_client *client, const struct worker *worker,
                   const struct resp_command *command, struct text *reply) {
    const struct turn turn = {client, worker, command->words + 1, command->count - 1, reply};
    const span name = command->words[0];
    const struct manner *manner = NULL;
    for (size_t i = 0; manner == NULL && i < COUNT_OF(manners); i++) {
        manner = span_equal_folded(name, manners[i].name) ? &manners[i] : NULL;
    }
    struct error error;
    if (!client->is_authenticated && (manner == NULL || !manner->is_open)) {
        demand_login(reply);
    } else if (manner == NULL) {
        error_set(&error, "ERR unknown command '%.*s'; headgate has CL.THROTTLE and HG.CHECK",
                  EXCERPT(name));
        resp_add_error(reply, span_of(error.message));
    } else if (turn.count < manner->least || turn.count > manner->most) {
        text_printf(reply, "-ERR wrong number of arguments for '%s' command\r\n",
                    manner->name.data);
    } else {
        manner->reply(&turn);
    }
}
