#include "runtime/meters/meters.h"

#include "pipeline/key_text.h"

/* Far beyond any window, and far from overflow. */
#define FOLLOWED_WAIT_MAX_NS (SECOND_NS << 30)

struct suspect {
    const char *kind;
    span name; /* empty if the request has none */
};

static void add_to_top(struct shared_meters *shared, enum top_kind list, struct suspect suspect,
                       uint64_t hash, span limit, uint32_t weight) {
    lock_acquire(&shared->lock);
    struct top_label *label = top_list_add(&shared->tops[list], hash, weight);
    if (label->kind == NULL) {
        label->kind = suspect.kind;
        top_text_set(label->name, sizeof label->name, suspect.name);
    }
    top_text_set(label->limit, sizeof label->limit, limit);
    lock_release(&shared->lock);
}

/* Names the request's client in the lists: as refused by `refuser`, as early for `awaited`. */
OUT_OF_LINE static void name_client(struct shared_meters *shared, const struct pipeline *pipeline,
                                    const struct pipeline_check *refuser,
                                    const struct pipeline_check *awaited, uint32_t weight) {
    static const struct address nowhere;
    const struct pipeline_check *check = refuser != NULL ? refuser : awaited;
    char address_bytes[ADDRESS_TEXT_MAX + sizeof "/128"];
    char key_bytes[TOP_NAME_MAX];
    struct text address = text_over(address_bytes, sizeof address_bytes);
    struct text key = text_over(key_bytes, sizeof key_bytes);
    if (memcmp(&pipeline->client, &nowhere, sizeof nowhere) != 0) {
        text_add_client(&address, &pipeline->client, pipeline->policy->ipv6_prefix);
    }
    text_add_key(&key, pipeline->policy, check->limit, check->key);
    const struct suspect suspects[] = {[TOP_KEYS] = {"key", text_span(&key)},
                                       [TOP_USERS] = {"user", pipeline->identity->user},
                                       [TOP_API_KEYS] = {"api_key", pipeline->identity->api_key},
                                       [TOP_TENANTS] = {"tenant", pipeline->identity->tenant},
                                       [TOP_ADDRESSES] = {"ip", text_span(&address)}};
    uint64_t hashes[COUNT_OF(suspects)];
    for (enum top_kind kind = 0; kind < COUNT_OF(suspects); kind++) {
        struct hash_secret secret = {shared->secret.low + kind, shared->secret.high};
        secret.high ^= kind == TOP_KEYS ? siphash13(secret, check->limit->name) : 0;
        hashes[kind] = siphash13(secret, kind == TOP_KEYS ? check->key : suspects[kind].name);
        if (refuser != NULL && suspects[kind].name.length > 0) {
            add_to_top(shared, kind, suspects[kind], hashes[kind], refuser->limit->name, weight);
        }
    }
    static const enum top_kind most_telling[] = {TOP_USERS, TOP_API_KEYS, TOP_ADDRESSES, TOP_KEYS};
    for (size_t i = 0; awaited != NULL && i < COUNT_OF(most_telling); i++) {
        const enum top_kind kind = most_telling[i];
        if (suspects[kind].name.length > 0) {
            add_to_top(shared, TOP_IMPATIENT, suspects[kind], hashes[kind], awaited->limit->name,
                       weight);
            break;
        }
    }
}

/* One key can be many clients, as a global limit's is, and one's request is not another's retry. */
static uint64_t client_of(const struct pipeline *pipeline, const struct store_check *check) {
    uint64_t address[2];
    memcpy(address, pipeline->client.bytes, sizeof address);
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t mixed =
        (((address[0] + (uintptr_t)check->ledger) * odd) ^ address[1]) ^ check->fingerprint;
    const uint64_t folded = (mixed ^ mixed >> 32) * odd;
    return (folded ^ folded >> 32) | UINT64_C(1) << 63;
}

void meters_look_ahead(const struct meters *meters, const struct pipeline *pipeline,
                       const struct store_check *check) {
    __builtin_prefetch(&meters->shared->retries.sets[client_of(pipeline, check) % RETRY_SETS]);
}

/* The check whose wait the client is told, or check_count if none refuses. */
static size_t find_refuser(const struct pipeline *pipeline, const struct store_check *checks) {
    size_t refuser = pipeline->check_count;
    int64_t longest_ns = 0;
    for (size_t i = 0; i < pipeline->check_count; i++) {
        if (!checks[i].shadow && pipeline->outcomes[i].retry_after_ns > longest_ns) {
            longest_ns = pipeline->outcomes[i].retry_after_ns;
            refuser = i;
        }
    }
    return refuser;
}

/* As Retry-After says it; 0 where there is none. */
static int64_t told_wait_ns(const struct outcome *outcome) {
    return outcome->retry_after_ns < FOLLOWED_WAIT_MAX_NS
               ? (int64_t)seconds_to_wait(outcome->retry_after_ns) * SECOND_NS
               : 0;
}

void meters_note_decision(const struct meters *meters, size_t worker,
                          const struct pipeline *pipeline, const struct store_check *checks,
                          int64_t now_ns) {
    struct shared_meters *shared = meters->shared;
    const size_t refuser = find_refuser(pipeline, checks);
    const bool refused = refuser < pipeline->check_count;
    const struct pipeline_check *awaited = NULL;
    for (size_t i = 0; i < pipeline->check_count; i++) {
        struct score *score = meters->limits[pipeline->checks[i].limit->index];
        const struct outcome *outcome = &pipeline->outcomes[i];
        if (checks[i].shadow) {
            score_count(score, worker, outcome->allowed ? LIMIT_ALLOWED : LIMIT_WOULD_REFUSE);
            continue;
        }
        score_count(score, worker, outcome->allowed ? LIMIT_ALLOWED : LIMIT_REFUSED);
        const enum retry retry = retry_watch_note(&shared->retries, client_of(pipeline, &checks[i]),
                                                  i == refuser ? told_wait_ns(outcome) : 0, now_ns);
        if (retry == RETRY_EARLY) {
            awaited = &pipeline->checks[i];
            score_count(score, worker, LIMIT_RETRIED_EARLY);
        } else if (retry == RETRY_PUNCTUAL) {
            score_count(score, worker, refused ? LIMIT_RETRIED_IN_VAIN : LIMIT_RETRIED_AND_PASSED);
        }
    }
    const uint32_t weight =
        refused || awaited != NULL ? thinner_weigh(&shared->workers[worker].refused, now_ns) : 0;
    if (weight > 0) {
        name_client(shared, pipeline, refused ? &pipeline->checks[refuser] : NULL, awaited, weight);
    }
}
