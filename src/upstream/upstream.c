#include <openssl/ssl.h>
#include <stdlib.h>

#include "upstream/endpoint.h"

/* Returns false when memory has run out. */
static bool own(struct arena *arena, span *text) {
    *text = arena_copy(arena, *text);
    return text->data != NULL;
}

static bool own_settings(struct arena *arena, struct upstream_settings *settings) {
    struct upstream_server *servers = arena_calloc(arena, settings->server_count, sizeof *servers);
    for (size_t i = 0; servers != NULL && i < settings->server_count; i++) {
        servers[i] = settings->servers[i];
        servers[i].host = arena_copy(arena, span_of(servers[i].host)).data;
        if (servers[i].host == NULL || !own(arena, &servers[i].authority) ||
            !own(arena, &servers[i].host_header)) {
            return false;
        }
    }
    settings->servers = servers;
    settings->name = arena_copy(arena, span_of(settings->name)).data;
    return servers != NULL && settings->name != NULL && own(arena, &settings->health.path);
}

struct upstream *upstream_new(const struct upstream_settings *settings) {
    struct upstream *upstream = malloc(sizeof *upstream);
    if (upstream == NULL) {
        return NULL;
    }
    *upstream = (struct upstream){
        .settings = *settings, .references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (settings->tls != NULL) {
        SSL_CTX_up_ref(settings->tls);
    }
    if (!own_settings(&upstream->arena, &upstream->settings)) {
        upstream_release(upstream);
        return NULL;
    }
    return upstream;
}

bool upstream_matches(const struct upstream *upstream, const struct upstream_settings *settings) {
    const struct upstream_settings *own = &upstream->settings;
    bool same = own->server_count == settings->server_count &&
                own->connect_timeout_ns == settings->connect_timeout_ns &&
                span_equal(own->health.path, settings->health.path) &&
                own->health.interval_ns == settings->health.interval_ns &&
                own->health.timeout_ns == settings->health.timeout_ns;
    for (size_t i = 0; same && i < own->server_count; i++) {
        const struct upstream_server *a = &own->servers[i];
        const struct upstream_server *b = &settings->servers[i];
        same = a->secure == b->secure && span_equal(a->authority, b->authority) &&
               span_equal(a->host_header, b->host_header);
    }
    return same;
}

struct upstream *upstream_retain(struct upstream *upstream) {
    upstream->references++;
    return upstream;
}

void upstream_release(struct upstream *upstream) {
    if (upstream == NULL || --upstream->references > 0) {
        return;
    }
    for (size_t i = 0; i < upstream->endpoint_count; i++) {
        endpoint_release(upstream->endpoints[i]);
    }
    SSL_CTX_free(upstream->settings.tls);
    arena_release(&upstream->arena);
    free(upstream);
}

static bool is_same(const struct endpoint *a, const struct endpoint *b) {
    return a->server_index == b->server_index && a->is_spare == b->is_spare &&
           socket_address_equal(&a->address, &b->address);
}

/* Returns whether the list changed. */
static bool remove_others(struct upstream *upstream, size_t server_index,
                          const struct endpoint *wanted, size_t count) {
    const size_t count_before = upstream->endpoint_count;
    upstream->endpoint_count = 0;
    for (size_t i = 0; i < count_before; i++) {
        struct endpoint *endpoint = upstream->endpoints[i];
        bool stays = endpoint->server_index != server_index;
        for (size_t j = 0; j < count; j++) {
            stays |= is_same(endpoint, &wanted[j]);
        }
        if (stays) {
            upstream->endpoints[upstream->endpoint_count++] = endpoint;
        } else {
            endpoint_release(endpoint);
        }
    }
    return upstream->endpoint_count != count_before;
}

/* Returns whether the list changed. */
static bool add_if_new(struct upstream *upstream, const struct endpoint *wanted) {
    for (size_t i = 0; i < upstream->endpoint_count; i++) {
        if (is_same(upstream->endpoints[i], wanted)) {
            return false;
        }
    }
    struct endpoint *endpoint = malloc(sizeof *endpoint);
    if (endpoint != NULL) {
        memcpy(endpoint, wanted, sizeof *endpoint);
        upstream->endpoints[upstream->endpoint_count++] = endpoint;
    }
    return endpoint != NULL;
}

void upstream_set_addresses(struct upstream *upstream, size_t server_index,
                            const struct address *addresses, size_t count) {
    struct endpoint wanted[UPSTREAM_ENDPOINTS_MAX];
    const size_t share = UPSTREAM_ENDPOINTS_MAX / upstream->settings.server_count;
    count = count < share ? count : share;
    bool has_ipv4 = false;
    for (size_t i = 0; i < count; i++) {
        has_ipv4 |= address_is_ipv4(&addresses[i]);
    }
    for (size_t i = 0; i < count; i++) {
        wanted[i] = (struct endpoint){
            .upstream = upstream,
            .server_index = server_index,
            .address = {addresses[i], upstream->settings.servers[server_index].port},
            .is_spare = has_ipv4 && !address_is_ipv4(&addresses[i]),
            .references = 1,
        };
    }
    pthread_mutex_lock(&upstream->lock);
    bool changed = remove_others(upstream, server_index, wanted, count);
    for (size_t i = 0; i < count; i++) {
        changed |= add_if_new(upstream, &wanted[i]);
    }
    upstream->version += changed;
    pthread_mutex_unlock(&upstream->lock);
}

struct upstream_health upstream_health(struct upstream *upstream) {
    struct upstream_health health = {0};
    pthread_mutex_lock(&upstream->lock);
    for (size_t i = 0; i < upstream->endpoint_count; i++) {
        const struct endpoint *endpoint = upstream->endpoints[i];
        ++*(endpoint_is_up(endpoint) ? &health.up : &health.down);
    }
    pthread_mutex_unlock(&upstream->lock);
    return health;
}
