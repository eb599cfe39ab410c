/* The signature algorithms of RFC 7518 and RFC 8037, each tied to one kind of key. */
#pragma once

#include <openssl/types.h>

#include "auth/digest.h"
#include "base/arena.h"

enum key_kind { KEY_SECRET, KEY_RSA, KEY_P256, KEY_P384, KEY_P521, KEY_ED25519, KEY_ED448 };

struct signing_key {
    enum key_kind kind;
    span id;              /* empty when it has none */
    span algorithm;       /* the only one it may be used with; empty for any of its kind */
    span secret;          /* for KEY_SECRET */
    EVP_PKEY *public_key; /* for the others */
    uint64_t fingerprint; /* the same for the same key in any set */
};

struct signature_algorithm;

/* NULL for an unknown name, and for "none". */
const struct signature_algorithm *signature_algorithm_named(span name);

bool signature_algorithm_fits(const struct signature_algorithm *algorithm,
                              const struct signing_key *key);

/* The algorithm fits the key. */
bool signature_is_right(const struct signature_algorithm *algorithm, const struct signing_key *key,
                        span message, span signature);
