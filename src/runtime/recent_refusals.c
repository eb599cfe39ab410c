#include "runtime/recent_refusals.h"

#include <stdlib.h>

#include "base/lock.h"

enum { RECORDS_OF_EACH_KIND = 2048 };

/* Each kind has its own records, so that a flood of addresses pushes out no user. */
struct recent_refusals {
    struct lock lock;
    struct refusal_record records[SUBJECT_ADDRESS + 1][RECORDS_OF_EACH_KIND];
};

struct recent_refusals *recent_refusals_new(void) {
    return calloc(1, sizeof(struct recent_refusals));
}

void recent_refusals_free(struct recent_refusals *refusals) {
    free(refusals);
}

static uint64_t subject_of(span name) {
    return siphash13((struct hash_secret){0, 0}, name);
}

static void count(struct refusal_record *record, const struct ledger *ledger, int64_t now_ms) {
    struct refusal_tally *tally = record->tallies;
    for (size_t i = 1; i < REFUSING_LIMITS_KEPT && tally->ledger != ledger; i++) {
        struct refusal_tally *other = &record->tallies[i];
        tally = other->ledger == ledger || other->last_ms < tally->last_ms ? other : tally;
    }
    if (tally->ledger != ledger || now_ms - tally->last_ms > REFUSALS_KEPT_MS) {
        *tally = (struct refusal_tally){.ledger = ledger, .first_ms = now_ms};
    }
    tally->count++;
    tally->last_ms = now_ms;
}

/* Each name ends in a line feed, which none can hold. One that does not fit is left empty. */
static void keep_names(struct refusal_record *record, const struct identity *identity) {
    const span names[] = {identity->plan, identity->tenant, identity->api_key, identity->user};
    struct text text = text_over(record->names, 0);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        text.capacity = sizeof record->names - (COUNT_OF(names) - i);
        text_add(&text, names[i]);
        record->names[text.length++] = '\n';
    }
}

struct identity refused_identity(const struct refusal_record *record) {
    span rest = {record->names, sizeof record->names};
    struct identity identity = {.plan = span_cut(&rest, '\n')};
    identity.tenant = span_cut(&rest, '\n');
    identity.api_key = span_cut(&rest, '\n');
    identity.user = span_cut(&rest, '\n');
    return identity;
}

void recent_refusals_add(struct recent_refusals *refusals, const struct pipeline *pipeline,
                         const struct ledger *ledger, int64_t now_ms) {
    uint8_t address[ADDRESS_KEY_MAX];
    const size_t length = address_key(&pipeline->client, pipeline->policy->ipv6_prefix, address);
    const span names[] = {[SUBJECT_USER] = pipeline->identity->user,
                          [SUBJECT_TENANT] = pipeline->identity->tenant,
                          [SUBJECT_API_KEY] = pipeline->identity->api_key,
                          [SUBJECT_ADDRESS] = {(const char *)address, length}};
    lock_acquire(&refusals->lock);
    for (size_t kind = 0; kind < COUNT_OF(names); kind++) {
        if (names[kind].length == 0) {
            continue;
        }
        const uint64_t subject = subject_of(names[kind]);
        struct refusal_record *record = &refusals->records[kind][subject % RECORDS_OF_EACH_KIND];
        if (record->subject != subject) {
            memset(record->tallies, 0, sizeof record->tallies);
        }
        record->subject = subject;
        record->last_ms = now_ms;
        record->client = pipeline->client;
        count(record, ledger, now_ms);
        keep_names(record, pipeline->identity);
    }
    lock_release(&refusals->lock);
}

bool recent_refusals_find(struct recent_refusals *refusals, enum subject_kind kind, span name,
                          int64_t now_ms, struct refusal_record *record) {
    const uint64_t subject = subject_of(name);
    lock_acquire(&refusals->lock);
    *record = refusals->records[kind][subject % RECORDS_OF_EACH_KIND];
    lock_release(&refusals->lock);
    return record->subject == subject && now_ms - record->last_ms <= REFUSALS_KEPT_MS;
}
