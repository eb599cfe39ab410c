/* A teller and its fleet: the way to one Redis, for which JavaScript does the I/O. An office that
 * is never ticked serves claims in memory. */
#pragma once

#include "base/list.h"
#include "base/text.h"
#include "call.h"
#include "limit/redis/teller.h"

enum { NOTICES_MAX_BYTES = 2048 };

struct office {
    struct fleet *fleet;
    struct teller *teller;
    struct link decided; /* claims that JavaScript has yet to hear of */
    struct text notices; /* a line each */
    char notice_bytes[NOTICES_MAX_BYTES];
    size_t references; /* JavaScript's, and one for each claim and command */
};

/* A command that JavaScript is sending. */
struct dispatch {
    struct office *office;
    struct command *command;
};

void office_release(struct office *office);

/* Fails the command, and frees the dispatch. */
void dispatch_fail(struct dispatch *dispatch, bool may_have_run, span why, struct instant now);

/* (prefix?, timeoutMs?, onFailure, cluster) gives an office. */
napi_value js_create_office(struct call *call);

/* (office) */
napi_value js_free_office(struct call *call);

/* (office) does the work that is due. */
napi_value js_tick(struct call *call);

/* (office) gives the milliseconds until it should be ticked. */
napi_value js_due_in(struct call *call);

/* (office) gives the notices since the last call, or undefined. */
napi_value js_take_notices(struct call *call);

/* (office) gives a command to send, or undefined. */
napi_value js_next_command(struct call *call);

/* (command) gives its keys, with a NUL between them. */
napi_value js_command_keys(struct call *call);

/* (command) gives its argument, as a Buffer. */
napi_value js_command_argument(struct call *call);

/* (command) gives 1 if nobody waits for it any more, or else 0. */
napi_value js_command_expired(struct call *call);

/* (command, reply) and (command, mayHaveRun, why) end a command. */
napi_value js_command_answered(struct call *call);
napi_value js_command_failed(struct call *call);

/* Gives the Lua script, as a Buffer. */
napi_value js_script(struct call *call);
