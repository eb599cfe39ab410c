/* Who a verified credential says its bearer is. What it does not say is empty. */
#pragma once

#include "base/arena.h"

struct identity {
    span user;
    span tenant;
    span plan;
    span api_key; /* the key's id */
    span scopes;  /* separated by spaces */
    span *claims; /* the values of jwt_rules.wanted_claims, in that order */
    size_t claim_count;
};

/* The bytes that identity_pack needs. */
size_t identity_size(const struct identity *identity);

/* A copy whose text lies in `storage`, which is aligned for a span. */
struct identity identity_pack(const struct identity *identity, void *storage);

MUST_USE bool identity_copy(const struct identity *identity, struct arena *arena,
                            struct identity *copy);

bool identity_has_scope(const struct identity *identity, span scope);

/* Whether a header can carry the text unchanged: no control character, no space at either end. */
bool identity_text_is_sound(span text);

/* Whether the text can be a scope (RFC 6749, 3.3), which WWW-Authenticate can quote as it is. */
bool is_scope(span text);
