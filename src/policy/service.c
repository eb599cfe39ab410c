#include "policy/service.h"

#include "policy/descriptors.h"
#include "policy/policy.h"

static bool is_loopback(span host) {
    struct address address;
    return span_equal_folded(host, SPAN("localhost")) ||
           (address_parse(host, &address) && address_is_loopback(&address));
}

static bool is_guarded(const struct policy_listener *listener, const struct node *section) {
    return node_get(section, "token") != NULL || is_loopback(listener->host) ||
           (listener->tls.client_ca.length > 0 &&
            listener->tls.client_auth == CLIENT_AUTH_REQUIRED);
}

static bool add_listeners(struct reader *reader, const struct node *section, const char *name,
                          enum listener_role role) {
    const struct node *value = node_get(section, name);
    const struct setting setting = {.name = name, .example = "127.0.0.1:8082"};
    struct policy_listeners *all = &reader->policy->listen;
    struct policy_listeners added = {0};
    if (value == NULL || value->kind == NODE_BROKEN ||
        !read_listeners(reader, value, &setting, &added)) {
        return value == NULL;
    }
    struct policy_listener *items =
        reader_alloc(reader, value, all->count + added.count, sizeof *items);
    if (items == NULL) {
        return false;
    }
    for (size_t i = 0; i < all->count; i++) {
        items[i] = all->items[i];
    }
    all->items = items;
    bool sound = true;
    for (size_t i = 0; i < added.count; i++) {
        const struct node *item = &items_of(value).nodes[i];
        if (!is_guarded(&added.items[i], section)) {
            sound = FAULT(reader, item,
                          "anyone who reaches this address could spend any client's limit; set "
                          "service.token, add tls and client_ca, or listen on 127.0.0.1");
        }
        added.items[i].role = role;
        items[all->count++] = added.items[i];
    }
    return sound;
}

static bool read_token(struct reader *reader, const struct node *value,
                       const struct setting *setting, void *field) {
    span *token = field;
    return read_string(reader, value, setting, token) &&
           (identity_text_is_sound(*token) ||
            FAULT(reader, value, "a token has no control character, and no space at either end"));
}

static const struct setting service_settings[] = {
    {.name = "http", .example = "127.0.0.1:8082"},
    {.name = "resp"},
    {.name = "grpc"},
    {SETTING(struct policy_service, token, read_token), .example = "\"${SERVICE_TOKEN}\""},
    {DURATION_SETTING(struct policy_service, receipt_timeout), .least = 1},
    {SETTING(struct policy_service, receipt_memory, read_size), .example = "32MB", .least = 4096,
     .most = UINT64_C(4) << 30},
    {SETTING(struct policy_service, throttle_memory, read_size), .example = "256MB",
     .least = TABLE_MIN_MEMORY, .most = UINT64_C(1) << 40},
    {.name = "descriptors",
     .read = read_descriptors,
     .example = "[{domain: edge, match: [remote_address], limit: per-ip}]"},
    {0},
};

bool read_service(struct reader *reader, const struct node *value, const struct setting *setting,
                  void *field) {
    struct policy_service *service = field;
    const struct node *grpc = node_get(value, "grpc");
    const struct node *descriptors = node_get(value, "descriptors");
    *service = (struct policy_service){.enabled = true,
                                       .speaks_resp = node_get(value, "resp") != NULL,
                                       .receipt_timeout_ns = 300 * SECOND_NS,
                                       .receipt_memory = 32 << 20,
                                       .throttle_memory = TABLE_DEFAULT_MEMORY};
    bool sound = read_settings(reader, value, setting->name, service_settings, service);
    if (sound && grpc == NULL && !service->speaks_resp && node_get(value, "http") == NULL) {
        return FAULT(
            reader, value,
            "service needs an address for http, resp or grpc, such as http: 127.0.0.1:8082");
    }
    if (grpc != NULL && descriptors == NULL) {
        sound = FAULT(reader, grpc,
                      "grpc would limit nothing; add descriptors: [{domain: edge, match: "
                      "[remote_address], limit: NAME}]");
    } else if (grpc == NULL && descriptors != NULL) {
        sound = FAULT(reader, descriptors, "descriptors need grpc, such as grpc: 127.0.0.1:8083");
    }
    sound &= add_listeners(reader, value, "http", ROLE_SERVICE_HTTP);
    sound &= add_listeners(reader, value, "resp", ROLE_SERVICE_RESP);
    sound &= add_listeners(reader, value, "grpc", ROLE_SERVICE_GRPC);
    return sound;
}

/* A proxy states the length of its own request to the service, not of the client's. */
static bool is_priced_by_length(const struct policy_limit *limit) {
    const struct key_part *part = limit->cost.from;
    return part != NULL && part->kind == PART_HEADER &&
           field_names_match(part->name, SPAN("content-length"));
}

void check_route_can_be_asked(struct reader *reader, const struct node *definition,
                              const struct policy_limit *const *limits, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const struct policy_limit *limit = limits[i];
        const bool needs_response = limit->refund != NULL ||
                                    limit->settle.source != SETTLES_NEVER ||
                                    limit->own.rule.terms.algorithm == ALGORITHM_CONCURRENCY;
        const bool needs_body = limit->needs_body || is_priced_by_length(limit);
        if (needs_body || needs_response) {
            faults_add(&reader->faults, definition->place,
                       "limit \"%s\" needs the %s, which forward-auth never sees; give this route "
                       "an upstream, or ask /v1/check for that limit",
                       limit->name.data, needs_body ? "body" : "response");
        }
    }
}

void check_purpose(struct reader *reader, const struct node *root) {
    struct policy *policy = reader->policy;
    if (!policy->service.enabled) {
        if (root->kind != NODE_BROKEN && node_get(root, "routes") == NULL &&
            (root->kind == NODE_MAP || root->kind == NODE_EMPTY)) {
            faults_add(&reader->faults, root->place,
                       "a policy needs \"routes\", such as routes: [{match: /*, upstream: "
                       "http://127.0.0.1:3000}]");
        }
        return;
    }
    bool is_gateway = node_get(root, "listen") != NULL;
    for (size_t i = 0; i < policy->routes.count; i++) {
        is_gateway |= policy->routes.items[i].upstream != NULL;
    }
    if (!is_gateway) {
        const size_t unasked = default_listeners().count;
        policy->listen.items += unasked;
        policy->listen.count -= unasked;
    }
}
