#include "auth/api_keys.h"

#include <openssl/rand.h>
#include <stdlib.h>

#include "base/name_index.h"
#include "base/text.h"

struct api_keys {
    struct arena arena;
    struct name_index by_hash;
    struct api_key *newest;
};

/* One block, so that a lookup among many keys touches few cache lines. */
struct api_key {
    struct digest hash;
    struct identity identity;
    struct api_key *older;
    span storage[];
};

struct api_keys *api_keys_new(void) {
    return calloc(1, sizeof(struct api_keys));
}

void api_keys_free(struct api_keys *keys) {
    if (keys != NULL) {
        arena_release(&keys->arena);
        free(keys);
    }
}

bool api_keys_add(struct api_keys *keys, const struct digest *hash,
                  const struct identity *identity) {
    struct api_key *key = arena_alloc(&keys->arena, sizeof *key + identity_size(identity));
    if (key == NULL) {
        return false;
    }
    key->hash = *hash;
    key->older = keys->newest;
    keys->newest = key;
    key->identity = identity_pack(identity, key->storage);
    return name_index_add(&keys->by_hash, &keys->arena, digest_span(&key->hash), &key->identity);
}

const struct identity *api_keys_find(const struct api_keys *keys, const struct digest *hash) {
    return name_index_find(&keys->by_hash, digest_span(hash));
}

const struct identity *api_keys_next(const struct api_keys *keys, const struct identity *previous) {
    const struct api_key *key =
        previous != NULL ? OWNER_OF(previous, struct api_key, identity)->older : keys->newest;
    return key != NULL ? &key->identity : NULL;
}

size_t api_keys_count(const struct api_keys *keys) {
    return keys->by_hash.count;
}

bool api_key_generate(char key[static API_KEY_LENGTH]) {
    uint64_t random[3];
    if (RAND_priv_bytes((unsigned char *)random, sizeof random) != 1) {
        return false;
    }
    struct text text = text_over(key, API_KEY_LENGTH);
    text_add(&text, SPAN("hg_"));
    for (size_t i = 0; i < COUNT_OF(random); i++) {
        text_add_hex(&text, random[i], 16);
    }
    return true;
}
