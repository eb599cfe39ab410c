/*
 * Counts each client's bad signatures, so that a flood of them stops costing verifications. All
 * threads share one guard. A client's second starts at its first bad signature.
 */
#pragma once

#include "auth/digest.h"
#include "base/span.h"

enum { BAD_SIGNATURES_PER_SECOND = 100 };

struct signature_guard;

struct signature_guard *signature_guard_new(void);
void signature_guard_free(struct signature_guard *guard);

/* `client` is a secret-keyed hash of the address, from signature_guard_client. */
uint64_t signature_guard_client(const struct signature_guard *guard, span address_key);

/* When it is true, it is false again within a second. */
bool signature_guard_blocks(const struct signature_guard *guard, uint64_t client,
                            int64_t monotonic_ns);

void signature_guard_count(struct signature_guard *guard, uint64_t client, int64_t monotonic_ns);

/*
 * Each thread caches its own tokens, and a client's next connection may reach another. So the guard
 * also knows, as a hint, which tokens were rightly signed when any thread last verified them.
 */
void signature_guard_note_token(struct signature_guard *guard, const struct digest *hash,
                                bool is_signed);
bool signature_guard_knows_token(const struct signature_guard *guard, const struct digest *hash);
