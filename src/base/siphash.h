/* SipHash-1-3: a hash whose collisions cannot be found without its secret. */
#pragma once

#include "base/span.h"

struct hash_secret {
    uint64_t low;
    uint64_t high;
};

/* Draws a secret from the kernel. On failure errno says why. */
MUST_USE bool hash_secret_generate(struct hash_secret *secret);

uint64_t siphash13(struct hash_secret secret, span bytes);
