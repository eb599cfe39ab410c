#include "base/siphash.h"

#include <endian.h>
#include <unistd.h>

struct lanes {
    uint64_t v0, v1, v2, v3;
};

bool hash_secret_generate(struct hash_secret *secret) {
    return getentropy(secret, sizeof *secret) == 0;
}

static inline uint64_t rotate(uint64_t word, unsigned bits) {
    return word << bits | word >> (64 - bits);
}

static inline void mix(struct lanes *s) {
    s->v0 += s->v1;
    s->v2 += s->v3;
    s->v1 = rotate(s->v1, 13) ^ s->v0;
    s->v3 = rotate(s->v3, 16) ^ s->v2;
    s->v0 = rotate(s->v0, 32) + s->v3;
    s->v2 += s->v1;
    s->v1 = rotate(s->v1, 17) ^ s->v2;
    s->v3 = rotate(s->v3, 21) ^ s->v0;
    s->v2 = rotate(s->v2, 32);
}

static inline void absorb(struct lanes *s, uint64_t word) {
    s->v3 ^= word;
    mix(s);
    s->v0 ^= word;
}

static inline uint64_t load_word(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

/* The bytes after the last whole word. */
static inline uint64_t load_tail(span bytes) {
    const size_t count = bytes.length % 8;
    if (bytes.length > 8 && count > 0) {
        return load_word(bytes.data + bytes.length - 8) >> (64 - 8 * count);
    }
    uint64_t word = 0;
    for (size_t i = 0; i < count; i++) {
        word |= (uint64_t)(unsigned char)bytes.data[i] << (8 * i);
    }
    return word;
}

uint64_t siphash13(struct hash_secret secret, span bytes) {
    struct lanes s = {secret.low ^ 0x736f6d6570736575, secret.high ^ 0x646f72616e646f6d,
                      secret.low ^ 0x6c7967656e657261, secret.high ^ 0x7465646279746573};
    for (size_t i = 0; i + 8 <= bytes.length; i += 8) {
        absorb(&s, load_word(bytes.data + i));
    }
    absorb(&s, load_tail(bytes) | (uint64_t)bytes.length << 56);
    s.v2 ^= 0xff;
    mix(&s);
    mix(&s);
    mix(&s);
    return s.v0 ^ s.v1 ^ s.v2 ^ s.v3;
}
