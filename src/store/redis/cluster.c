/* A cluster's nodes, and which of them owns each slot. */
#include "resp/slot.h"
#include "store/redis/client_private.h"

/* Returns the node's index, adding it if it is new; or REDIS_SERVERS_MAX. A node that leaves the
 * host out means its own. */
static size_t find_node(struct redis_client *client, const struct resp_server *teller, span host,
                        uint64_t port) {
    host = host.length > 0 ? host : span_of(teller->host);
    if (port == 0 || port > UINT16_MAX) {
        return REDIS_SERVERS_MAX;
    }
    size_t index = 0;
    while (index < client->server_count &&
           !resp_server_is(client->servers[index], host, (uint16_t)port)) {
        index++;
    }
    if (index == client->server_count && index < REDIS_SERVERS_MAX) {
        client->servers[index] = resp_server_new(client->loop, client->resolver,
                                                 &client->settings->access, host, (uint16_t)port);
        if (client->servers[index] == NULL) {
            return REDIS_SERVERS_MAX;
        }
        client->server_count++;
    }
    return index;
}

/* Takes [first slot, last slot, primary, replicas...]. Replicas are kept to be asked for the map
 * when their primary is gone. */
static bool take_range(struct redis_client *client, struct resp_value range, bool *listed) {
    const struct resp_value first = resp_next(&range);
    const struct resp_value last = resp_next(&range);
    if (first.kind != RESP_INTEGER || last.kind != RESP_INTEGER || first.number < 0 ||
        last.number >= RESP_SLOTS) {
        return false;
    }
    for (bool primary = true; range.number > 0; primary = false) {
        struct resp_value node = resp_next(&range);
        const span host = resp_next(&node).text;
        const size_t index = find_node(client, client->servers[client->surveyed], host,
                                       (uint64_t)resp_next(&node).number);
        if (index == REDIS_SERVERS_MAX) {
            continue;
        }
        listed[index] = true;
        for (int64_t slot = first.number; primary && slot <= last.number; slot++) {
            client->owners[slot] = client->servers[index];
        }
        if (primary) {
            resp_server_wake(client->servers[index]);
        }
    }
    return true;
}

static void forget_unlisted(struct redis_client *client, const bool *listed) {
    const struct resp_server *asked = client->servers[client->surveyed];
    size_t kept = client->settings->address_count;
    for (size_t i = kept; i < client->server_count; i++) {
        struct resp_server *server = client->servers[i];
        if (listed[i] || server == asked || !resp_server_is_idle(server)) {
            client->surveyed = server == asked ? kept : client->surveyed;
            client->servers[kept++] = server;
        } else {
            resp_server_free(server);
        }
    }
    client->server_count = kept;
}

const char *cluster_take_answer(struct redis_client *client, struct resp_value answer) {
    bool listed[REDIS_SERVERS_MAX] = {0};
    if (answer.kind != RESP_ARRAY || answer.number == 0) {
        return "it knows of no slots";
    }
    memset(client->owners, 0, RESP_SLOTS * sizeof(struct resp_server *));
    while (answer.number > 0) {
        if (!take_range(client, resp_next(&answer), listed)) {
            return "its reply is malformed";
        }
    }
    forget_unlisted(client, listed);
    return NULL;
}

struct resp_server *cluster_redirect(struct redis_client *client, const struct resp_server *sender,
                                     const struct resp_value *error) {
    span rest = error->text;
    const bool moved = span_equal(span_cut(&rest, ' '), SPAN("MOVED"));
    uint64_t slot = 0;
    uint64_t port = 0;
    const bool numbered = span_to_u64(span_cut(&rest, ' '), &slot) && slot < RESP_SLOTS;
    const char *colon = memrchr(rest.data, ':', rest.length);
    if (!numbered || colon == NULL ||
        !span_to_u64(span_between(colon + 1, rest.data + rest.length), &port)) {
        return NULL;
    }
    const size_t index = find_node(client, sender, span_between(rest.data, colon), port);
    struct resp_server *named = index < REDIS_SERVERS_MAX ? client->servers[index] : NULL;
    if (moved) {
        client->owners[slot] = named;
        survey_hurry(client);
    }
    return named;
}

bool cluster_is_unsettled(const struct redis_client *client) {
    size_t slot = 0;
    while (slot < RESP_SLOTS && client->owners[slot] != NULL &&
           client->owners[slot]->state != SERVER_DOWN) {
        slot++;
    }
    return slot < RESP_SLOTS;
}
