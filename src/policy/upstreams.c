#include "policy/upstreams.h"

#include "policy/authority.h"
#include "policy/policy.h"

/* Returns NULL, or what is wrong. Without a scheme, http is meant. */
static const char *parse_server(span url, struct policy_server *server) {
    const char *separator = memmem(url.data, url.length, "://", 3);
    if (separator != NULL) {
        if (!span_equal_folded(span_between(url.data, separator), SPAN("http"))) {
            return "the scheme must be http";
        }
        url = span_between(separator + 3, url.data + url.length);
    }
    if (memchr(url.data, '@', url.length) != NULL) {
        return "it cannot hold a user or a password";
    }
    server->authority = span_cut(&url, '/');
    if (url.length > 0) {
        return "it cannot have a path, because each request keeps its own";
    }
    struct authority authority;
    const char *problem = authority_parse(server->authority, &authority);
    server->host = authority.host;
    server->port = authority.has_port ? authority.port : 80;
    if (problem == NULL && (server->host.length == 0 || server->port == 0)) {
        return "it needs a host, and a port other than 0";
    }
    return problem;
}

static bool read_server(struct reader *reader, const struct node *value,
                        const struct setting *setting, void *field) {
    struct policy_server *server = field;
    const struct items items = items_of(value);
    if (items.count != 1 || items.nodes->kind != NODE_TEXT) {
        return reject_value(reader, items.count == 1 ? items.nodes : value, setting, "one URL");
    }
    /* The URL is not quoted back, as it may hold a password. */
    const char *problem = parse_server(span_trim(items.nodes->text), server);
    if (problem != NULL) {
        return FAULT(reader, items.nodes,
                     "not an upstream's URL: %s; write one such as http://127.0.0.1:3000", problem);
    }
    return reader_copy(reader, value, server->host, &server->host) &&
           reader_copy(reader, value, server->authority, &server->authority);
}

static const struct setting upstream_settings[] = {
    {.name = "servers",
     .read = read_server,
     .offset = offsetof(struct policy_upstream, server),
     .example = "http://127.0.0.1:3000",
     .required = true},
    {0},
};

bool reserve_upstreams(struct reader *reader, const struct node *root) {
    const struct node *named = node_get(root, "upstreams");
    const struct node *routes = node_get(root, "routes");
    const size_t most =
        (named != NULL ? named->count : 0) + (routes != NULL ? items_of(routes).count : 0);
    struct policy_upstreams *upstreams = &reader->policy->upstreams;
    upstreams->by_name.ignores_case = true;
    upstreams->items = reader_alloc(reader, root, most, sizeof *upstreams->items);
    return upstreams->items != NULL;
}

static struct policy_upstream *add_upstream(struct reader *reader, const struct node *node,
                                            span name) {
    struct policy_upstreams *upstreams = &reader->policy->upstreams;
    struct policy_upstream *upstream = &upstreams->items[upstreams->count];
    *upstream = (struct policy_upstream){.index = upstreams->count++, .name = name};
    return reader_index(reader, node, &upstreams->by_name, name, upstream) ? upstream : NULL;
}

bool read_upstreams(struct reader *reader, const struct node *value, const struct setting *setting,
                    void *field) {
    const struct policy_upstreams *upstreams = field;
    const size_t faults_before = reader->faults.count;
    const size_t count = count_named(reader, value, setting);
    for (size_t i = 0; i < count; i++) {
        span name = {0};
        struct policy_upstream *upstream =
            read_new_name(reader, node_key(value, i), "upstream", &upstreams->by_name, &name)
                ? add_upstream(reader, value, name)
                : NULL;
        const struct node *definition = node_value(value, i);
        if (upstream != NULL && definition->kind == NODE_MAP) {
            read_settings(reader, definition, "an upstream", upstream_settings, upstream);
        } else if (upstream != NULL) {
            read_server(reader, definition, upstream_settings, &upstream->server);
        }
    }
    return reader->faults.count == faults_before;
}

static bool reject_upstream_name(struct reader *reader, const struct node *value, span name) {
    const struct policy_upstreams *upstreams = &reader->policy->upstreams;
    struct suggestion suggestion = {.written = name};
    for (size_t i = 0; i < upstreams->count && faults_have_room(&reader->faults); i++) {
        suggestion_offer(&suggestion, upstreams->items[i].name);
    }
    if (upstreams->count == 0) {
        return FAULT(reader, value,
                     "\"%.*s\" is neither a URL, such as http://127.0.0.1:3000, nor an upstream's "
                     "name",
                     EXCERPT(name));
    }
    return reject_unknown(reader, value, "upstream", &suggestion);
}

bool read_route_upstream(struct reader *reader, const struct node *value,
                         const struct setting *setting, void *field) {
    if (value->kind != NODE_TEXT) {
        return reject_value(reader, value, setting, "a URL or an upstream's name");
    }
    span name = span_trim(value->text);
    struct policy_upstream *upstream = name_index_find(&reader->policy->upstreams.by_name, name);
    if (upstream == NULL) {
        struct policy_server server;
        if (memchr(name.data, ':', name.length) == NULL) {
            return reject_upstream_name(reader, value, name);
        }
        if (!read_server(reader, value, setting, &server) ||
            !reader_copy(reader, value, name, &name) ||
            (upstream = add_upstream(reader, value, name)) == NULL) {
            return false;
        }
        upstream->server = server;
    }
    *(const struct policy_upstream **)field = upstream;
    return true;
}
