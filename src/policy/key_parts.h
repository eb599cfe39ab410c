/* The parts of a request that a key or a cost is taken from. */
#pragma once

#include "policy/reader.h"

enum { KEY_PARTS_MAX = 8, WANTED_CLAIMS_MAX = 64 };

enum part_kind {
    PART_IP,
    PART_GLOBAL,
    PART_USER,
    PART_API_KEY,
    PART_TENANT,
    PART_ROUTE,
    PART_METHOD,
    PART_HOST,
    PART_PATH,
    /* These have a name. */
    PART_HEADER,
    PART_COOKIE,
    PART_QUERY,
    PART_PARAM,
    PART_CLAIM,
    PART_BODY,
};

struct key_part {
    enum part_kind kind;
    span name;
    span label;         /* as in "header:X-Api-Key" */
    size_t claim_index; /* in identity.claims */
};

struct key_parts {
    const struct key_part *items;
    size_t count;
};

/* The client's address alone. */
struct key_parts default_key(void);

static inline bool part_needs_credentials(const struct key_part *part) {
    return part->kind == PART_USER || part->kind == PART_API_KEY || part->kind == PART_TENANT ||
           part->kind == PART_CLAIM;
}

/* Its value may be a credential or personal, and is only ever shown hashed. */
static inline bool part_is_private(const struct key_part *part) {
    return part->kind >= PART_HEADER && part->kind != PART_PARAM;
}

setting_reader read_key;       /* struct key_parts */
setting_reader read_cost_part; /* const struct key_part * */
