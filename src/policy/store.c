#include "policy/store.h"

#include "policy/policy.h"
#include "policy/store_url.h"

#define URL_EXAMPLE "redis://127.0.0.1:6379"
#define TIMEOUT_MAX_NS (10 * SECOND_NS)

#define LOGIN_SETTING(type, member)                                                                \
    .name = #member, .read = read_string, .offset = offsetof(type, login.member)

static bool read_sentinel(struct reader *reader, const struct node *value,
                          const struct setting *setting, void *field) {
    static const struct setting settings[] = {
        {SETTING(struct policy_sentinel, master, read_string), .example = "mymaster",
         .required = true},
        {LOGIN_SETTING(struct policy_sentinel, username)},
        {LOGIN_SETTING(struct policy_sentinel, password)},
        {0},
    };
    struct policy_sentinel *sentinel = field;
    if (value->kind == NODE_LIST) {
        return reject_value(reader, value, setting,
                            "the primary's name (the Sentinels are listed in url)");
    }
    return value->kind == NODE_MAP ? read_settings(reader, value, "sentinel", settings, sentinel)
                                   : read_string(reader, value, setting, &sentinel->master);
}

static bool read_prefix(struct reader *reader, const struct node *value,
                        const struct setting *setting, void *field) {
    struct error error;
    return read_string(reader, value, setting, field) &&
           (fleet_check_prefix(*(span *)field, &error) ||
            FAULT(reader, value, "%s", error.message));
}

static const char *const failure_words[] = {
    [ON_FAILURE_LOCAL] = "local", [ON_FAILURE_ALLOW] = "allow", [ON_FAILURE_DENY] = "deny", NULL};

static const struct setting store_settings[] = {
    {SETTING(struct policy_store, sentinel, read_sentinel), .example = "mymaster"},
    {.name = "url", .read = read_store_urls, .example = URL_EXAMPLE, .required = true},
    {LOGIN_SETTING(struct policy_store, username)},
    {LOGIN_SETTING(struct policy_store, password)},
    {SETTING(struct policy_store, cluster, read_boolean)},
    {SETTING(struct policy_store, prefix, read_prefix), .example = "\"shop:\""},
    {.name = "timeout",
     .read = read_duration,
     .offset = offsetof(struct policy_store, timeout_ns),
     .example = "100ms",
     .least = 1},
    {SETTING(struct policy_store, on_failure, read_word), .words = failure_words},
    {SETTING(struct policy_store, ca, read_path), .example = "redis-ca.pem"},
    {SETTING(struct policy_store, cert, read_path), .example = "client.pem"},
    {SETTING(struct policy_store, key, read_path), .example = "client.key"},
    {0},
};

static const char *contradiction_in(const struct policy_store *store) {
    const bool sentinel = store->sentinel.master.length > 0;
    if (sentinel && store->cluster) {
        return "a store has sentinel or cluster, not both";
    }
    if (store->server_count > 1 && !sentinel && !store->cluster) {
        return "several URLs need sentinel: NAME or cluster: true";
    }
    if (store->cluster && store->database != 0) {
        return "a cluster has only database 0; keep policies apart with prefix";
    }
    if (!store->secure && store->ca.length + store->cert.length + store->key.length > 0) {
        return "ca, cert and key are for TLS; write rediss:// in url";
    }
    if ((store->cert.length > 0) != (store->key.length > 0)) {
        return "cert and key go together";
    }
    if (store->timeout_ns < MILLISECOND_NS || store->timeout_ns > TIMEOUT_MAX_NS) {
        return "the store's timeout must be from 1ms to 10s";
    }
    return NULL;
}

bool read_store(struct reader *reader, const struct node *value, const struct setting *setting,
                void *field) {
    struct policy_store *store = field;
    if (value->kind == NODE_TEXT && span_equal_folded(span_trim(value->text), SPAN("memory"))) {
        return true;
    }
    *store = (struct policy_store){.prefix = SPAN(FLEET_DEFAULT_PREFIX),
                                   .timeout_ns = FLEET_DEFAULT_TIMEOUT_NS,
                                   .place = policy_place(reader->policy, value)};
    const struct setting bare = {.name = setting->name, .example = URL_EXAMPLE};
    if (value->kind == NODE_MAP ? !read_settings(reader, value, "store", store_settings, store)
                                : !read_store_urls(reader, value, &bare, store)) {
        return false;
    }
    const char *contradiction = contradiction_in(store);
    return contradiction == NULL || FAULT(reader, value, "%s", contradiction);
}

bool read_sync(struct reader *reader, const struct node *value, const struct setting *setting,
               void *field) {
    static const char *const words[] = {
        [SYNC_EXACT] = "exact", [SYNC_LEASED] = "leased", [SYNC_LOCAL] = "local", NULL};
    return read_word(reader, value, &(struct setting){.name = setting->name, .words = words},
                     field);
}

void check_sync(struct reader *reader, const struct node *definition, enum sync sync,
                const struct rule *rule) {
    const enum algorithm algorithm = rule->terms.algorithm;
    if (sync == SYNC_LEASED &&
        (algorithm == ALGORITHM_LEAKY_BUCKET || algorithm == ALGORITHM_CONCURRENCY)) {
        faults_add(&reader->faults, node_get(definition, "sync")->place,
                   "%s cannot be leased; use exact or local", algorithm_name(algorithm));
    }
}

static bool logins_equal(const struct store_login *a, const struct store_login *b) {
    return span_equal(a->username, b->username) && span_equal(a->password, b->password);
}

bool policy_stores_equal(const struct policy_store *a, const struct policy_store *b) {
    bool equal = a->server_count == b->server_count && a->secure == b->secure &&
                 a->database == b->database && logins_equal(&a->login, &b->login) &&
                 span_equal(a->sentinel.master, b->sentinel.master) &&
                 logins_equal(&a->sentinel.login, &b->sentinel.login) && a->cluster == b->cluster &&
                 span_equal(a->prefix, b->prefix) && a->timeout_ns == b->timeout_ns &&
                 a->on_failure == b->on_failure && span_equal(a->ca, b->ca) &&
                 span_equal(a->cert, b->cert) && span_equal(a->key, b->key);
    for (size_t i = 0; equal && i < a->server_count; i++) {
        equal = span_equal(a->servers[i].host, b->servers[i].host) &&
                a->servers[i].port == b->servers[i].port;
    }
    return equal;
}
