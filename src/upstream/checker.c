#include "upstream/checker.h"

#include <stdio.h>

enum { FAILURES_OUT = 2 };

static void check(struct timer *timer) {
    struct checker *checker = OWNER_OF(timer, struct checker, next);
    const struct upstream_settings *settings = &checker->endpoint->upstream->settings;
    const struct upstream_server *server = endpoint_server(checker->endpoint);
    const struct fetch_request request = {
        .connect_to = checker->address,
        .port = server->port,
        .tls = server->secure ? settings->tls : NULL,
        .tls_host = server->host,
        .authority = server->host_header.length > 0 ? server->host_header : server->authority,
        .target = settings->health.path,
        .timeout_ns = settings->health.timeout_ns,
    };
    fetch_start(&checker->fetch, checker->loop, checker->resolver, &request);
}

static void on_fetched(struct fetch *fetch) {
    struct checker *checker = OWNER_OF(fetch, struct checker, fetch);
    char status[sizeof "It answered 999"];
    snprintf(status, sizeof status, "It answered %u", fetch->status % 1000);
    if (fetch->failure == NULL && fetch->status < 400) {
        checker->failures = 0;
        endpoint_set_checked(checker->endpoint, NULL);
    } else if (++checker->failures >= FAILURES_OUT) {
        endpoint_set_checked(checker->endpoint, fetch->failure != NULL ? fetch->failure : status);
    }
    loop_set_timer(checker->loop, &checker->next,
                   checker->endpoint->upstream->settings.health.interval_ns);
}

struct checker *checker_new(struct loop *loop, struct resolver *resolver,
                            struct endpoint *endpoint) {
    struct checker *checker = malloc(sizeof *checker);
    if (checker == NULL) {
        return NULL;
    }
    *checker = (struct checker){
        .endpoint = endpoint_retain(endpoint),
        .loop = loop,
        .resolver = resolver,
        .next.on_due = check,
        .fetch.on_done = on_fetched,
        .failures = FAILURES_OUT - 1, /* it has not yet shown that it works */
    };
    struct text address = text_over(checker->address, sizeof checker->address);
    text_add_address(&address, &endpoint->address.ip);
    check(&checker->next);
    return checker;
}

void checker_free(struct checker *checker) {
    link_remove(&checker->link);
    loop_cancel_timer(checker->loop, &checker->next);
    fetch_close(&checker->fetch);
    endpoint_release(checker->endpoint);
    free(checker);
}
