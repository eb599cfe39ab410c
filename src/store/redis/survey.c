/* Keeps asking Sentinels, or a cluster's nodes, where the keys are. It does not wait for trouble: a
 * primary that has been replaced may go on answering for many seconds. */
#include <stdio.h>

#include "store/redis/client_private.h"

#define SURVEY_SPACING_NS (200 * MILLISECOND_NS)
#define SENTINEL_INTERVAL_NS (500 * MILLISECOND_NS)
#define CLUSTER_INTERVAL_NS (5 * SECOND_NS) /* its nodes also redirect */

static void on_due(struct timer *timer) {
    struct redis_client *client = OWNER_OF(timer, struct redis_client, survey_due);
    client->surveying = true;
    client->surveyed_ns = client->loop->now.monotonic_ns;
    resp_server_send(client->servers[client->surveyed], &client->survey);
}

static void note_failure(struct redis_client *client, const struct resp_value *answer,
                         const char *wrong) {
    const struct resp_server *asked = client->servers[client->surveyed];
    const bool misconfigured = answer == NULL
                                   ? asked->misconfigured
                                   : answer->kind == RESP_NIL || resp_is_error(answer, "NOPERM") ||
                                         resp_is_error(answer, "ERR");
    /* A server that has answered says more than one that is away. */
    if (misconfigured || !client->misconfigured) {
        struct text text = text_over(client->survey_failure, sizeof client->survey_failure - 1);
        if (answer != NULL) {
            text_printf(&text, "%s:%u: ", asked->host, asked->port);
        }
        text_add(&text,
                 answer != NULL && answer->kind == RESP_ERROR ? answer->text : span_of(wrong));
        client->survey_failure[text.length] = '\0';
        client->misconfigured = misconfigured;
    }
    client->survey_failures++;
    client->surveyed = (client->surveyed + 1) % client->server_count;
}

static void on_answer(struct resp_call *call, const struct resp_value *answer) {
    struct redis_client *client = OWNER_OF(call, struct redis_client, survey);
    if (client->closing) {
        return;
    }
    const bool cluster = client->owners != NULL;
    const char *wrong = answer == NULL ? call->failure
                        : cluster      ? cluster_take_answer(client, *answer)
                                       : sentinel_take_answer(client, *answer);
    int64_t wait_ns = cluster ? CLUSTER_INTERVAL_NS : SENTINEL_INTERVAL_NS;
    if (wrong != NULL) {
        note_failure(client, answer, wrong);
        /* A proxy before a cluster has no map to give, and needs none. */
        const bool mapless = cluster && answer != NULL && resp_is_error(answer, "ERR");
        wait_ns = !survey_has_failed(client) ? 1 : mapless ? wait_ns : SURVEY_SPACING_NS;
    } else {
        client->survey_failures = 0;
        client->misconfigured = false;
    }
    /* A server that is cut off from the others keeps giving its old answer, so the next is asked.
     */
    if (wrong == NULL &&
        (cluster ? cluster_is_unsettled(client) : client->primary->state == SERVER_DOWN)) {
        client->surveyed = (client->surveyed + 1) % client->server_count;
        wait_ns = SURVEY_SPACING_NS;
    }
    client->surveying = false;
    loop_set_timer(client->loop, &client->survey_due, wait_ns);
}

void survey_start(struct redis_client *client) {
    const bool cluster = client->owners != NULL;
    span *arguments = client->survey_arguments;
    arguments[0] = cluster ? SPAN("CLUSTER") : SPAN("SENTINEL");
    arguments[1] = cluster ? SPAN("SLOTS") : SPAN("get-master-addr-by-name");
    arguments[2] = client->settings->primary_name;
    client->survey = (struct resp_call){.arguments = arguments,
                                        .count = cluster ? 2 : 3,
                                        .send_by_ns = TIMER_NEVER,
                                        .on_done = on_answer};
    client->survey_due.on_due = on_due;
    on_due(&client->survey_due);
}

void survey_hurry(struct redis_client *client) {
    const int64_t soonest_ns = client->surveyed_ns + SURVEY_SPACING_NS;
    const int64_t wait_ns = soonest_ns - client->loop->now.monotonic_ns;
    if (client->survey_due.on_due != NULL && !client->surveying &&
        soonest_ns < client->survey_due.deadline_ns) {
        loop_set_timer(client->loop, &client->survey_due, wait_ns > 0 ? wait_ns : 1);
    }
}

const char *sentinel_take_answer(struct redis_client *client, struct resp_value answer) {
    if (answer.kind == RESP_NIL) {
        return "it watches no primary of that name; check sentinel";
    }
    const span host = resp_next(&answer).text;
    uint64_t port = 0;
    if (!span_to_u64(resp_next(&answer).text, &port) || port > UINT16_MAX) {
        return "its reply is malformed";
    }
    struct resp_server *old = client->primary;
    if (old == NULL || !resp_server_is(old, host, (uint16_t)port)) {
        struct resp_server *named = resp_server_new(
            client->loop, client->resolver, &client->settings->access, host, (uint16_t)port);
        if (named == NULL) {
            return "the primary that it names cannot be used";
        }
        client->primary = named;
        resp_server_wake(named);
        resp_server_free(old);
    }
    return NULL;
}
