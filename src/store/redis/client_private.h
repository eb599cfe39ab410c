/* The inside of a client. */
#pragma once

#include "store/redis/client.h"

enum { REDIS_SERVERS_MAX = 1024 };

struct redis_client {
    struct loop *loop;
    const struct redis_settings *settings;
    struct resolver *resolver;

    /* First those of the settings, then the other nodes of a cluster. */
    struct resp_server *servers[REDIS_SERVERS_MAX];
    size_t server_count;
    struct resp_server *primary; /* NULL in a cluster, and until a Sentinel has answered */
    struct resp_server **owners; /* a cluster's, by slot; NULL where it is not known */

    /* Calls that wait for a Sentinel, or for a slot to finish moving. */
    struct link waiting;
    struct timer resend;
    bool closing;

    /* The question, to one server after another, of where the keys are. */
    struct resp_call survey;
    span survey_arguments[3];
    struct timer survey_due;
    bool surveying;
    int64_t surveyed_ns;
    size_t surveyed; /* the server that is asked */
    size_t survey_failures;
    char survey_failure[RESP_FAILURE_MAX];
    bool misconfigured;
};

void survey_start(struct redis_client *client);

/* Asks again soon, as something has moved or failed. */
void survey_hurry(struct redis_client *client);

/* Whether every server has been asked, in a row, in vain. */
static inline bool survey_has_failed(const struct redis_client *client) {
    return client->survey_failures >= client->server_count;
}

/* Both take the answer to a survey, and return NULL or what is wrong with it. */
const char *sentinel_take_answer(struct redis_client *client, struct resp_value answer);
const char *cluster_take_answer(struct redis_client *client, struct resp_value answer);

/* The node that a MOVED or ASK from `sender` names, or NULL. MOVED also changes the map. */
struct resp_server *cluster_redirect(struct redis_client *client, const struct resp_server *sender,
                                     const struct resp_value *error);

/* Whether some slot's owner is unknown or down. */
bool cluster_is_unsettled(const struct redis_client *client);
