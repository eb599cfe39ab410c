#include "runtime/chores.h"

static struct keeper *inherited_keeper(const struct chores *chores, const struct chores *previous,
                                       size_t index) {
    size_t old = 0;
    return previous != NULL &&
                   generation_shares_upstream(chores->generation, index, previous->generation, &old)
               ? keeper_retain(previous->duties[old].keeper)
               : NULL;
}

struct chores *chores_new(struct generation *generation, const struct chores *previous,
                          struct board *board, struct loop *loop, struct resolver *resolver) {
    const struct policy *policy = generation->policy;
    struct chores *chores =
        calloc(1, sizeof *chores + policy->upstreams.count * sizeof(struct duty));
    if (chores == NULL) {
        generation->holders--;
        return NULL;
    }
    chores->generation = generation;
    bool made = true;
    for (size_t i = 0; made && i < policy->upstreams.count; i++) {
        struct duty *duty = &chores->duties[i];
        duty->keeper = inherited_keeper(chores, previous, i);
        duty->is_new = duty->keeper == NULL;
        if (duty->is_new) {
            duty->keeper = keeper_new(loop, resolver, generation->upstreams[i]);
        }
        made = duty->keeper != NULL;
    }
    const struct policy_url *url = &policy->auth.jwks_url;
    if (made && url->host.length > 0) {
        chores->has_own_feed = previous == NULL || !jwks_feed_reads(previous->jwks_feed, url);
        chores->jwks_feed = chores->has_own_feed ? jwks_feed_new(url, board, loop, resolver)
                                                 : jwks_feed_retain(previous->jwks_feed);
        made = chores->jwks_feed != NULL;
    }
    if (!made) {
        chores_free(chores);
        return NULL;
    }
    return chores;
}

void chores_free(struct chores *chores) {
    if (chores == NULL) {
        return;
    }
    for (size_t i = 0; i < chores->generation->policy->upstreams.count; i++) {
        keeper_release(chores->duties[i].keeper);
    }
    jwks_feed_release(chores->jwks_feed);
    chores->generation->holders--;
    free(chores);
}

bool chores_are_ready(const struct chores *chores) {
    for (size_t i = 0; i < chores->generation->policy->upstreams.count; i++) {
        if (!keeper_is_ready(chores->duties[i].keeper)) {
            return false;
        }
    }
    return chores->jwks_feed == NULL || chores->jwks_feed->state != JWKS_FIRST_FETCH;
}

void chores_report_trouble(const struct chores *chores, FILE *errors) {
    const struct policy *policy = chores->generation->policy;
    for (size_t i = 0; i < policy->upstreams.count; i++) {
        const struct duty *duty = &chores->duties[i];
        if (duty->is_new && !keeper_has_addresses(duty->keeper)) {
            fprintf(errors, "%s: upstream %s has no address; check its servers' names\n",
                    policy->file.data, policy->upstreams.items[i].name.data);
        }
    }
    if (chores->has_own_feed && chores->jwks_feed->keys == NULL) {
        fprintf(errors, "%s: no keys could be fetched from %s\n", policy->file.data,
                policy->auth.jwks_url.shown.data);
    }
}
