#include "store/redis/client_private.h"

#include "resp/slot.h"

enum { REDIRECTS_BEFORE_PAUSE = 3 };

#define RESEND_NS (3 * MILLISECOND_NS)

static void fail(struct redis_call *call, const char *why, bool may_have_run) {
    call->failure = why;
    call->may_have_run = may_have_run;
    call->on_done(call, NULL);
}

static void send_to(struct resp_server *server, struct redis_call *call, bool asking) {
    call->server = server;
    call->sent.asking = asking;
    resp_server_send(server, &call->sent);
}

static void postpone(struct redis_client *client, struct redis_call *call) {
    if (list_is_empty(&client->waiting)) {
        loop_set_timer(client->loop, &client->resend, RESEND_NS);
    }
    list_append(&client->waiting, &call->sent.link);
}

/* A node that does not own the slot will say who does. */
static struct resp_server *route(const struct redis_client *client, const struct redis_call *call) {
    if (client->owners == NULL) {
        return client->primary;
    }
    struct resp_server *owner = client->owners[resp_slot(call->key)];
    return owner != NULL ? owner : client->servers[client->surveyed];
}

static void on_resend(struct timer *timer) {
    struct redis_client *client = OWNER_OF(timer, struct redis_client, resend);
    struct link calls;
    list_init(&calls);
    while (!list_is_empty(&client->waiting)) {
        list_append(&calls, list_take_first(&client->waiting));
    }
    while (!list_is_empty(&calls)) {
        struct redis_call *call = OWNER_OF(list_take_first(&calls), struct redis_call, sent.link);
        struct resp_server *server = client->closing ? NULL : route(client, call);
        if (server == NULL && survey_has_failed(client)) {
            fail(call, client->survey_failure, false);
        } else if (client->closing || client->loop->now.monotonic_ns >= call->deadline_ns) {
            fail(call, "no server was found in time", false);
        } else if (server == NULL) {
            postpone(client, call);
        } else {
            send_to(server, call, false);
        }
    }
}

/* Returns whether the call is on its way again. */
static bool recover(struct redis_call *call, const struct resp_value *error) {
    struct redis_client *client = call->client;
    const bool in_time = client->loop->now.monotonic_ns < call->deadline_ns;
    const bool ask = resp_is_error(error, "ASK");
    if (resp_is_error(error, "READONLY")) {
        resp_server_reconnect(call->server, "it has become a replica");
        survey_hurry(client);
    }
    if (client->owners == NULL) {
        return false;
    }
    if (resp_is_error(error, "CLUSTERDOWN")) {
        survey_hurry(client);
    }
    struct resp_server *named =
        ask || resp_is_error(error, "MOVED") ? cluster_redirect(client, call->server, error) : NULL;
    if (!in_time || (named == NULL && !resp_is_error(error, "TRYAGAIN"))) {
        return false;
    }
    /* For a moment, two nodes may each say that the other has the slot. */
    if (named != NULL && ++call->redirects % REDIRECTS_BEFORE_PAUSE != 0) {
        send_to(named, call, ask);
    } else {
        postpone(client, call);
    }
    return true;
}

static void on_done(struct resp_call *sent, const struct resp_value *reply) {
    struct redis_call *call = OWNER_OF(sent, struct redis_call, sent);
    if (reply == NULL) {
        survey_hurry(call->client);
        fail(call, sent->failure, sent->may_have_run);
    } else if (reply->kind != RESP_ERROR || !recover(call, reply)) {
        call->on_done(call, reply);
    }
}

void redis_send(struct redis_client *client, struct redis_call *call) {
    call->client = client;
    call->redirects = 0;
    call->sent = (struct resp_call){.arguments = call->arguments,
                                    .count = call->count,
                                    .send_by_ns = call->deadline_ns,
                                    .on_done = on_done};
    struct resp_server *server = route(client, call);
    if (server != NULL) {
        send_to(server, call, false);
    } else {
        postpone(client, call);
    }
}

const char *redis_client_misconfiguration(const struct redis_client *client) {
    if (client->primary != NULL) {
        return client->primary->misconfigured ? client->primary->failure : NULL;
    }
    if (client->misconfigured) {
        return client->survey_failure;
    }
    const struct resp_server *asked = client->servers[client->surveyed];
    return asked->misconfigured ? asked->failure : NULL;
}

static bool equip(struct redis_client *client) {
    const struct redis_settings *settings = client->settings;
    const bool sentinels = settings->primary_name.length > 0;
    const char *failure = NULL;
    client->resolver = resolver_new(client->loop, settings->dns, &failure);
    bool equipped = client->resolver != NULL;
    for (size_t i = 0; equipped && i < settings->address_count; i++) {
        const struct redis_address *address = &settings->addresses[i];
        client->servers[i] =
            resp_server_new(client->loop, client->resolver,
                            sentinels ? &settings->sentinel_access : &settings->access,
                            address->host, address->port);
        equipped = client->servers[client->server_count++] != NULL;
    }
    if (equipped && settings->access.role == RESP_CLUSTER_NODE) {
        client->owners = calloc(RESP_SLOTS, sizeof(struct resp_server *));
        return client->owners != NULL;
    }
    client->primary = sentinels ? NULL : client->servers[0];
    return equipped;
}

struct redis_client *redis_client_new(struct loop *loop, const struct redis_settings *settings) {
    struct redis_client *client = calloc(1, sizeof *client);
    if (client == NULL) {
        return NULL;
    }
    client->loop = loop;
    client->settings = settings;
    client->resend.on_due = on_resend;
    list_init(&client->waiting);
    if (!equip(client)) {
        redis_client_free(client);
        return NULL;
    }
    if (client->primary != NULL) {
        resp_server_wake(client->primary);
    } else {
        survey_start(client);
    }
    return client;
}

void redis_client_free(struct redis_client *client) {
    if (client == NULL) {
        return;
    }
    client->closing = true;
    if (client->primary != client->servers[0]) {
        resp_server_free(client->primary);
    }
    for (size_t i = 0; i < client->server_count; i++) {
        resp_server_free(client->servers[i]);
    }
    on_resend(&client->resend);
    loop_cancel_timer(client->loop, &client->resend);
    loop_cancel_timer(client->loop, &client->survey_due);
    if (client->resolver != NULL) {
        resolver_free(client->resolver);
    }
    free(client->owners);
    free(client);
}
