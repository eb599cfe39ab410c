/* The keys that tokens may be signed with. Once filled a set is immutable, and threads share it. */
#pragma once

#include "auth/signature.h"

enum { SIGNING_KEYS_MAX = 128, JWKS_SIZE_MAX = 1024 * 1024 };

struct signing_keys {
    struct arena arena;
    size_t count;
    struct signing_key items[SIGNING_KEYS_MAX];
};

/* An empty set, or NULL. */
struct signing_keys *signing_keys_new(void);
void signing_keys_free(struct signing_keys *keys);

/* Each of these returns NULL, or a constant text that says what is wrong. */
const char *signing_keys_add_secret(struct signing_keys *keys, span secret);

/* Every public key and certificate in the text. */
const char *signing_keys_add_pem(struct signing_keys *keys, span pem);

/* Takes over `key`, even on failure. `id` and `algorithm` may be empty. */
const char *signing_keys_add_public(struct signing_keys *keys, EVP_PKEY *key, span id,
                                    span algorithm);

/*
 * Reads a JWKS document, passing over keys that are not for verifying signatures. When none is
 * left it returns NULL, and `*problem` is a constant text that says why.
 */
struct signing_keys *signing_keys_from_jwks(span document, const char **problem);

bool signing_keys_include(const struct signing_keys *keys, uint64_t fingerprint);
