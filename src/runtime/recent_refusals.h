/*
 * One worker's memory of who was refused lately, and by which limits. It has a fixed size, and a
 * newcomer takes the place of another, so it can forget but never grows. Any thread may read it.
 */
#pragma once

#include "pipeline/pipeline.h"
#include "store/ledger.h"

enum { REFUSING_LIMITS_KEPT = 4, REFUSED_NAMES_MAX = 160 };

/* After this long without a refusal, a limit's count starts again. */
#define REFUSALS_KEPT_MS INT64_C(3600000)

enum subject_kind { SUBJECT_USER, SUBJECT_TENANT, SUBJECT_API_KEY, SUBJECT_ADDRESS };

struct refusal_tally {
    const struct ledger *ledger; /* only to compare; NULL in a free tally */
    uint64_t count;
    int64_t first_ms;
    int64_t last_ms;
};

struct refusal_record {
    uint64_t subject;
    int64_t last_ms;
    struct address client; /* of the last refusal, as the names are */
    struct refusal_tally tallies[REFUSING_LIMITS_KEPT];
    char names[REFUSED_NAMES_MAX];
};

struct recent_refusals;

struct recent_refusals *recent_refusals_new(void);
void recent_refusals_free(struct recent_refusals *refusals);

/* For a request that the limit with this ledger has refused. */
void recent_refusals_add(struct recent_refusals *refusals, const struct pipeline *pipeline,
                         const struct ledger *ledger, int64_t now_ms);

/* `name` is a name, or the bytes of address_key. Returns false if nothing recent is known. */
bool recent_refusals_find(struct recent_refusals *refusals, enum subject_kind kind, span name,
                          int64_t now_ms, struct refusal_record *record);

/* The user, tenant, API key and plan of the last refusal. Its text lies in the record. */
struct identity refused_identity(const struct refusal_record *record);
