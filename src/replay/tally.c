#include "replay/tally.h"

#include "replay/memory.h"
#include "replay/naming.h"

struct tally *tally_new(const struct policy *policy) {
    struct tally *tally = zeroed_array(1, sizeof *tally);
    if (!hash_secret_generate(&tally->secret)) {
        perror("headgate: getentropy");
        exit(EXIT_FAILURE);
    }
    tally->policy = policy;
    tally->driver = driver_new(policy, tally->secret);
    tally->limits = zeroed_array(policy->limits.count, sizeof *tally->limits);
    tally->routes = zeroed_array(policy->routes.count, sizeof *tally->routes);
    return tally;
}

static void count(struct share *share, int64_t origin_us, int64_t time_us, bool refused,
                  int64_t delay_ns) {
    struct counts *both[] = {&share->counts, series_at(&share->series, origin_us, time_us)};
    for (size_t i = 0; i < COUNT_OF(both); i++) {
        both[i]->requests++;
        both[i]->refused += refused;
        both[i]->delayed += delay_ns > 0;
    }
    if (delay_ns > share->longest_delay_ns) {
        share->longest_delay_ns = delay_ns;
    }
}

void tally_count_in(const struct tally *tally, struct share *share, const struct entry_facts *facts,
                    bool refused, int64_t delay_ns) {
    count(share, tally->origin_us, facts->time_us, refused, delay_ns);
    if (refused || delay_ns > 0) {
        roster_touch(&share->roster,
                     roster_count(&share->roster, tally->client_fingerprint, tally->client, facts),
                     refused, facts->time_us);
    }
}

static void count_check(struct tally *tally, size_t index, const struct log_entry *entry) {
    const struct entry_facts *facts = &entry->facts;
    const struct pipeline *pipeline = &tally->driver->pipeline;
    const struct pipeline_check *check = &pipeline->checks[index];
    const struct outcome *outcome = &pipeline->outcomes[index];
    struct limit_share *limit = &tally->limits[check->limit->index];
    struct roster *roster = &limit->share.roster;
    const int64_t delay_ns = pipeline->outcome == REQUEST_ALLOWED ? outcome->delay_ns : 0;
    const bool refused =
        !outcome->allowed || (pipeline->outcome == REQUEST_SHED && outcome->delay_ns > 0);
    count(&limit->share, tally->origin_us, facts->time_us, refused, delay_ns);
    limit->without_duration += outcome->allowed && service_time_us(facts) == UNKNOWN_US;
    limit->with_own_cost += check->cost != check->limit->cost.amount;
    limit->settled += settled_cost(check->limit, entry) != NULL;
    tally->members[index] =
        roster_count(roster, tally->driver->checks[index].fingerprint, check->key, facts);
    if (refused || delay_ns > 0) {
        roster_touch(roster, tally->members[index], refused, facts->time_us);
    }
}

/* A limit by address has hashed the same bytes already. */
static void identify_client(struct tally *tally) {
    const struct pipeline *pipeline = &tally->driver->pipeline;
    tally->client = client_key(pipeline);
    for (size_t i = 0; i < pipeline->check_count; i++) {
        if (span_equal(pipeline->checks[i].key, tally->client)) {
            tally->client_fingerprint = tally->driver->checks[i].fingerprint;
            return;
        }
    }
    struct key_hash hash = {.secret = tally->secret};
    key_hash_add(&hash, 0, tally->client);
    tally->client_fingerprint = hash.fingerprint;
}

void tally_add(struct tally *tally, const struct log_entry *entry) {
    const struct entry_facts *facts = &entry->facts;
    const struct pipeline *pipeline = &tally->driver->pipeline;
    tally->origin_us = tally->all.counts.requests == 0 ? facts->time_us : tally->origin_us;
    driver_run(tally->driver, entry);
    identify_client(tally);
    roster_prefetch(&tally->all.roster, tally->client_fingerprint);
    for (size_t i = 0; i < pipeline->check_count; i++) {
        count_check(tally, i, entry);
    }
    const bool refused = pipeline_refused(pipeline);
    count(&tally->all, tally->origin_us, facts->time_us, refused, pipeline->delay_ns);
    const uint32_t client =
        roster_count(&tally->all.roster, tally->client_fingerprint, tally->client, facts);
    if (refused || pipeline->delay_ns > 0) {
        roster_touch(&tally->all.roster, client, refused, facts->time_us);
    }
    tally->outcomes[pipeline->outcome]++;
    tally->unrouted += pipeline->status == 404 && pipeline->route == NULL;
    tally->behind_untrusted_proxy += pipeline_suggests_trusted_proxies(pipeline);
    if (pipeline->route != NULL) {
        const struct identity *identity = pipeline->identity;
        tally_count_in(tally, &tally->routes[pipeline->route->index], facts, refused,
                       pipeline->delay_ns);
        tally->without_credentials +=
            route_identifies(pipeline->route) && !pipeline->route->auth.anonymous &&
            !facts->login_failed && !facts->refused && pipeline->outcome != REQUEST_DENIED &&
            identity->user.length + identity->tenant.length + identity->api_key.length == 0;
    }
}

void share_close(struct share *share, int64_t origin_us, int64_t last_us) {
    if (share->counts.requests > 0) {
        series_extend(&share->series, origin_us, last_us);
    }
    roster_close(&share->roster);
}

void tally_close(struct tally *tally, int64_t last_us) {
    const struct policy *policy = tally->policy;
    share_close(&tally->all, tally->origin_us, last_us);
    for (size_t i = 0; i < policy->limits.count; i++) {
        share_close(&tally->limits[i].share, tally->origin_us, last_us);
        tally->limits[i].displaced = table_count(tally->driver->tables[i]).displaced;
    }
    for (size_t i = 0; i < policy->routes.count; i++) {
        const struct route_limits limits = policy->routes.items[i].limits;
        share_close(&tally->routes[i], tally->origin_us, last_us);
        for (size_t j = 0; j < limits.count; j++) {
            tally->limits[limits.items[j]->index].offered += tally->routes[i].counts.requests;
        }
    }
    driver_free(tally->driver);
    tally->driver = NULL;
}

void share_free(struct share *share) {
    series_free(&share->series);
    roster_free(&share->roster);
}

void tally_free(struct tally *tally) {
    if (tally == NULL) {
        return;
    }
    if (tally->driver != NULL) {
        driver_free(tally->driver);
    }
    share_free(&tally->all);
    for (size_t i = 0; i < tally->policy->limits.count; i++) {
        share_free(&tally->limits[i].share);
    }
    for (size_t i = 0; i < tally->policy->routes.count; i++) {
        share_free(&tally->routes[i]);
    }
    free(tally->limits);
    free(tally->routes);
    free(tally);
}
