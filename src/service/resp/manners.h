/* The commands that decide nothing: what Redis clients send to log in, and to see who is there. */
#pragma once

#include "resp/command.h"
#include "runtime/worker.h"

enum { MANNERS_REPLY_OVERHEAD = 512 };

struct resp_client {
    bool is_authenticated;
    bool speaks_resp3;
    bool is_leaving; /* close once the reply is sent */
};

/* Replies to any command of a client that has not logged in, and to one that is unknown. The reply
 * is at most MANNERS_REPLY_OVERHEAD longer than the command. */
void manners_reply(struct resp_client *client, const struct worker *worker,
                   const struct resp_command *command, struct text *reply);
