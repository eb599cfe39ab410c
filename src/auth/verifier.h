/*
 * One thread's means of verifying cheaply: a hashing context, and a cache of the tokens whose
 * signatures were right. It knows tokens by their hashes, and outlives policies and key sets.
 */
#pragma once

#include "auth/jwt.h"

enum { TOKEN_CACHE_ENTRIES = 256 * 1024, TOKEN_CACHE_BYTES_MAX = 64 * 1024 * 1024 };

struct verifier;

struct verifier *verifier_new(void);
void verifier_free(struct verifier *verifier);

MUST_USE bool verifier_hash(struct verifier *verifier, span credential, struct digest *hash);

/*
 * What was remembered of a token, provided that the rules are equal and its key is still in the
 * set; else NULL. Valid until the next verifier_remember.
 */
const struct jwt *verifier_recall(struct verifier *verifier, const struct digest *hash,
                                  const struct jwt_rules *rules, const struct signing_keys *keys);

/* Copies `jwt`, which is signed. To make room it forgets others, those expired first. */
void verifier_remember(struct verifier *verifier, const struct digest *hash,
                       const struct jwt_rules *rules, const struct jwt *jwt);
