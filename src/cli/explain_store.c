#include "cli/explain_store.h"

static void explain_place(FILE *out, const struct policy_store *store) {
    static const char *const meanwhile[] = {
        [ON_FAILURE_LOCAL] = "each instance enforces its share of each limit",
        [ON_FAILURE_ALLOW] = "shared limits allow everything",
        [ON_FAILURE_DENY] = "requests under shared limits get 503",
    };
    fputs("\nLimits are shared through ", out);
    if (store->sentinel.master.length > 0) {
        fprintf(out, "the Redis primary %s, as named by the Sentinels",
                store->sentinel.master.data);
    } else {
        fputs(store->cluster ? "the Redis cluster" : "Redis", out);
    }
    for (size_t i = 0; i < store->server_count; i++) {
        const char *host = store->servers[i].host.data;
        const bool ipv6 = strchr(host, ':') != NULL;
        fprintf(out, "%s%s%s%s:%u", i == 0 ? " at " : ", ", ipv6 ? "[" : "", host, ipv6 ? "]" : "",
                store->servers[i].port);
    }
    fprintf(out, "%s.\n  a request waits up to %g ms for it; without it, %s\n",
            store->secure ? ", over TLS" : "", (double)store->timeout_ns / MILLISECOND_NS,
            meanwhile[store->on_failure]);
}

void explain_store(FILE *out, const struct policy *policy) {
    const bool shared = policy->store.server_count > 0;
    if (shared) {
        explain_place(out, &policy->store);
    }
    for (size_t i = 0; i < policy->limits.count; i++) {
        const struct policy_limit *limit = &policy->limits.items[i];
        if (!shared && limit->sync == SYNC_LEASED) {
            fprintf(out, "\nnote: with no store, %s is counted exactly, in this process\n",
                    limit->name.data);
        } else if (shared && limit->sync != SYNC_EXACT) {
            fprintf(out, "  %s is %s\n", limit->name.data,
                    limit->sync == SYNC_LOCAL
                        ? "local: each instance admits all of it"
                        : "leased: a busy key may be off by up to 5% of its capacity");
        }
    }
}
