#include "upstream/keeper.h"

#include "upstream/checker.h"

#define SHORTEST_TTL_NS SECOND_NS
#define LONGEST_TTL_NS (300 * SECOND_NS)

struct name {
    struct keeper *keeper;
    size_t server_index;
    struct lookup lookup;
    struct timer expiry;
    bool looked_up;
    bool failing;
};

struct keeper {
    struct loop *loop;
    struct resolver *resolver;
    struct upstream *upstream;
    struct link checkers;
    size_t holders;
    size_t names_pending;
    struct name names[];
};

static struct checker *checker_of(struct link *link) {
    return OWNER_OF(link, struct checker, link);
}

/* The keeper alone changes the endpoints, so it reads them without the lock. */
static void follow_endpoints(struct keeper *keeper) {
    const struct upstream *upstream = keeper->upstream;
    bool has_checker[UPSTREAM_ENDPOINTS_MAX] = {0};
    LIST_FOR_EACH (link, &keeper->checkers) {
        size_t i = 0;
        while (i < upstream->endpoint_count &&
               upstream->endpoints[i] != checker_of(link)->endpoint) {
            i++;
        }
        if (i < upstream->endpoint_count) {
            has_checker[i] = true;
        } else {
            checker_free(checker_of(link));
        }
    }
    for (size_t i = 0; i < upstream->endpoint_count; i++) {
        struct checker *checker =
            has_checker[i] ? NULL
                           : checker_new(keeper->loop, keeper->resolver, upstream->endpoints[i]);
        if (checker != NULL) {
            list_append(&keeper->checkers, &checker->link);
        }
    }
}

static const char *host_of(const struct name *name) {
    return name->keeper->upstream->settings.servers[name->server_index].host;
}

static void look_up(struct timer *timer) {
    struct name *name = OWNER_OF(timer, struct name, expiry);
    lookup_start(&name->lookup, name->keeper->resolver, host_of(name));
}

/* A failed lookup keeps the last addresses: a DNS outage should not become an API outage. */
static void on_looked_up(struct lookup *lookup) {
    struct name *name = OWNER_OF(lookup, struct name, lookup);
    struct keeper *keeper = name->keeper;
    const struct upstream_settings *settings = &keeper->upstream->settings;
    keeper->names_pending -= !name->looked_up;
    name->looked_up = true;
    if (lookup->failure == NULL) {
        upstream_set_addresses(keeper->upstream, name->server_index, lookup->addresses,
                               lookup->count);
        if (settings->health.path.length > 0) {
            follow_endpoints(keeper);
        }
    } else if (!name->failing) {
        settings->notice("upstream %s: cannot look up %s, and will keep trying: %s", settings->name,
                         host_of(name), lookup->failure);
    }
    name->failing = lookup->failure != NULL;
    const int64_t ttl_ns = lookup->ttl_ns < LONGEST_TTL_NS ? lookup->ttl_ns : LONGEST_TTL_NS;
    loop_set_timer(keeper->loop, &name->expiry,
                   ttl_ns > SHORTEST_TTL_NS ? ttl_ns : SHORTEST_TTL_NS);
}

struct keeper *keeper_new(struct loop *loop, struct resolver *resolver, struct upstream *upstream) {
    const size_t count = upstream->settings.server_count;
    struct keeper *keeper = malloc(sizeof *keeper + count * sizeof keeper->names[0]);
    if (keeper == NULL) {
        return NULL;
    }
    *keeper = (struct keeper){loop, resolver, upstream_retain(upstream), .holders = 1,
                              .names_pending = count};
    list_init(&keeper->checkers);
    for (size_t i = 0; i < count; i++) {
        keeper->names[i] =
            (struct name){keeper, i, .lookup.on_done = on_looked_up, .expiry.on_due = look_up};
        look_up(&keeper->names[i].expiry);
    }
    return keeper;
}

bool keeper_is_ready(const struct keeper *keeper) {
    return keeper->names_pending == 0;
}

bool keeper_has_addresses(const struct keeper *keeper) {
    return keeper->upstream->endpoint_count > 0;
}

struct keeper *keeper_retain(struct keeper *keeper) {
    keeper->holders++;
    return keeper;
}

void keeper_release(struct keeper *keeper) {
    if (keeper == NULL || --keeper->holders > 0) {
        return;
    }
    LIST_FOR_EACH (link, &keeper->checkers) {
        checker_free(checker_of(link));
    }
    for (size_t i = 0; i < keeper->upstream->settings.server_count; i++) {
        lookup_cancel(&keeper->names[i].lookup);
        loop_cancel_timer(keeper->loop, &keeper->names[i].expiry);
    }
    upstream_release(keeper->upstream);
    free(keeper);
}
