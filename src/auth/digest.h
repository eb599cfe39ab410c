/* SHA-256, by which credentials are stored and looked up. */
#pragma once

#include "base/span.h"

struct digest {
    uint8_t bytes[32];
};

/* For occasional use; a verifier keeps a context that makes it three times cheaper. */
MUST_USE bool digest_of(span text, struct digest *digest);

/* Reads 64 hexadecimal digits. */
MUST_USE bool digest_parse(span text, struct digest *digest);

static inline span digest_span(const struct digest *digest) {
    return (span){(const char *)digest->bytes, sizeof digest->bytes};
}

static inline bool digest_equal(const struct digest *a, const struct digest *b) {
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}
