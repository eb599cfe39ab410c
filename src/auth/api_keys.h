/* A set of API keys, known by their hashes. Once filled it is immutable, and threads share it. */
#pragma once

#include "auth/digest.h"
#include "auth/identity.h"

enum { API_KEY_LENGTH = 3 + 48 };

struct api_keys;

/* An empty set, or NULL. */
struct api_keys *api_keys_new(void);
void api_keys_free(struct api_keys *keys);

/* Copies the identity. The set must not have that hash yet. */
MUST_USE bool api_keys_add(struct api_keys *keys, const struct digest *hash,
                           const struct identity *identity);

const struct identity *api_keys_find(const struct api_keys *keys, const struct digest *hash);

/* The key after `previous`, or the first after NULL; NULL at the end. */
const struct identity *api_keys_next(const struct api_keys *keys, const struct identity *previous);

size_t api_keys_count(const struct api_keys *keys);

/* Makes "hg_" and 192 random bits, with no NUL after them. */
MUST_USE bool api_key_generate(char key[static API_KEY_LENGTH]);
