#include "auth/verifier.h"

#include <openssl/evp.h>
#include <stdlib.h>

/* A token may sit in any slot of one group, which fills a cache line. */
enum { GROUP_SIZE = 4 };

struct entry {
    struct digest hash;
    uint64_t rules_fingerprint;
    size_t size;
    struct jwt jwt;
    span storage[];
};

struct slot {
    uint64_t tag; /* the start of the hash */
    struct entry *entry;
};

struct verifier {
    EVP_MD *sha256;
    EVP_MD_CTX *context;
    struct slot *slots; /* made for the first token */
    size_t bytes;
    size_t sweep; /* the next slot to empty when the bytes run out */
};

struct verifier *verifier_new(void) {
    struct verifier *verifier = calloc(1, sizeof *verifier);
    if (verifier == NULL) {
        return NULL;
    }
    verifier->sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
    verifier->context = EVP_MD_CTX_new();
    if (verifier->sha256 == NULL || verifier->context == NULL) {
        verifier_free(verifier);
        return NULL;
    }
    return verifier;
}

void verifier_free(struct verifier *verifier) {
    if (verifier == NULL) {
        return;
    }
    for (size_t i = 0; verifier->slots != NULL && i < TOKEN_CACHE_ENTRIES; i++) {
        free(verifier->slots[i].entry);
    }
    free(verifier->slots);
    EVP_MD_CTX_free(verifier->context);
    EVP_MD_free(verifier->sha256);
    free(verifier);
}

bool verifier_hash(struct verifier *verifier, span credential, struct digest *hash) {
    return EVP_DigestInit_ex2(verifier->context, verifier->sha256, NULL) == 1 &&
           EVP_DigestUpdate(verifier->context, credential.data, credential.length) == 1 &&
           EVP_DigestFinal_ex(verifier->context, hash->bytes, NULL) == 1;
}

static uint64_t tag_of(const struct digest *hash) {
    uint64_t tag = 0;
    memcpy(&tag, hash->bytes, sizeof tag);
    return tag;
}

static struct slot *group_of(const struct verifier *verifier, uint64_t tag) {
    return &verifier->slots[tag % (TOKEN_CACHE_ENTRIES / GROUP_SIZE) * GROUP_SIZE];
}

const struct jwt *verifier_recall(struct verifier *verifier, const struct digest *hash,
                                  const struct jwt_rules *rules, const struct signing_keys *keys) {
    const uint64_t tag = tag_of(hash);
    for (size_t i = 0; verifier->slots != NULL && i < GROUP_SIZE; i++) {
        const struct slot *slot = &group_of(verifier, tag)[i];
        const struct entry *entry = slot->entry;
        if (slot->tag == tag && entry != NULL && digest_equal(&entry->hash, hash) &&
            entry->rules_fingerprint == rules->fingerprint &&
            signing_keys_include(keys, entry->jwt.key_fingerprint)) {
            return &entry->jwt;
        }
    }
    return NULL;
}

static void forget(struct verifier *verifier, struct slot *slot) {
    verifier->bytes -= slot->entry != NULL ? slot->entry->size : 0;
    free(slot->entry);
    *slot = (struct slot){0};
}

/* The token's own slot, else a free one, else the one that expires first. */
static struct slot *choose_slot(struct slot *group, uint64_t tag) {
    struct slot *chosen = group;
    for (struct slot *slot = group; slot < group + GROUP_SIZE; slot++) {
        if (slot->tag == tag) {
            return slot;
        }
        if (chosen->entry != NULL &&
            (slot->entry == NULL || slot->entry->jwt.expires_ns < chosen->entry->jwt.expires_ns)) {
            chosen = slot;
        }
    }
    return chosen;
}

void verifier_remember(struct verifier *verifier, const struct digest *hash,
                       const struct jwt_rules *rules, const struct jwt *jwt) {
    if (verifier->slots == NULL) {
        verifier->slots = calloc(TOKEN_CACHE_ENTRIES, sizeof *verifier->slots);
    }
    const size_t size = sizeof(struct entry) + identity_size(&jwt->identity);
    struct entry *entry =
        verifier->slots != NULL && size <= TOKEN_CACHE_BYTES_MAX ? malloc(size) : NULL;
    if (entry == NULL) {
        return;
    }
    *entry = (struct entry){*hash, rules->fingerprint, size, *jwt};
    entry->jwt.identity = identity_pack(&jwt->identity, entry->storage);

    const uint64_t tag = tag_of(hash);
    struct slot *slot = choose_slot(group_of(verifier, tag), tag);
    forget(verifier, slot);
    while (verifier->bytes + size > TOKEN_CACHE_BYTES_MAX) {
        forget(verifier, &verifier->slots[verifier->sweep++ % TOKEN_CACHE_ENTRIES]);
    }
    *slot = (struct slot){tag, entry};
    verifier->bytes += size;
}
