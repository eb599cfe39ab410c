#include "auth/signature_guard.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/siphash.h"

/* A client may sit in any slot of one group. There are more than many cores can fill a second. */
enum { SLOT_COUNT = 256 * 1024, GROUP_SIZE = 8 };

/* A token takes the slot of an earlier one, which then waits out a flood like a new token. */
enum { SIGNED_TOKEN_COUNT = 512 * 1024 };

/* One word, so that it changes without a lock. */
struct tally {
    uint32_t started_ms; /* wraps around */
    unsigned tag : 24;
    unsigned count : 8;
};

struct signature_guard {
    struct hash_secret secret;
    _Atomic uint64_t slots[SLOT_COUNT];
    _Atomic uint64_t signed_tokens[SIGNED_TOKEN_COUNT]; /* the start of each hash */
};

_Static_assert(sizeof(struct tally) == sizeof(uint64_t), "a tally fills a slot");

struct signature_guard *signature_guard_new(void) {
    struct signature_guard *guard = calloc(1, sizeof *guard);
    if (guard != NULL && !hash_secret_generate(&guard->secret)) {
        free(guard);
        return NULL;
    }
    return guard;
}

void signature_guard_free(struct signature_guard *guard) {
    free(guard);
}

uint64_t signature_guard_client(const struct signature_guard *guard, span address_key) {
    return siphash13(guard->secret, address_key);
}

static struct tally tally_of(uint64_t word) {
    struct tally tally;
    memcpy(&tally, &word, sizeof tally);
    return tally;
}

static struct tally first_tally(uint64_t client, int64_t monotonic_ns) {
    return (struct tally){(uint32_t)(monotonic_ns / MILLISECOND_NS),
                          (uint32_t)(client >> 40) & 0xffffffU, 1};
}

/* Another thread's clock may be a little ahead of this one's. */
static bool is_current(struct tally tally, struct tally fresh) {
    const int32_t age_ms = (int32_t)(fresh.started_ms - tally.started_ms);
    return tally.count > 0 && age_ms > -1000 && age_ms < 1000;
}

static size_t group_of(uint64_t client) {
    return client % (SLOT_COUNT / GROUP_SIZE) * GROUP_SIZE;
}

bool signature_guard_blocks(const struct signature_guard *guard, uint64_t client,
                            int64_t monotonic_ns) {
    const struct tally fresh = first_tally(client, monotonic_ns);
    unsigned count = 0;
    for (size_t i = 0; i < GROUP_SIZE; i++) {
        const struct tally tally = tally_of(
            atomic_load_explicit(&guard->slots[group_of(client) + i], memory_order_relaxed));
        count += tally.tag == fresh.tag && is_current(tally, fresh) ? tally.count : 0U;
    }
    return count >= BAD_SIGNATURES_PER_SECOND;
}

/* Returns false if the slot is another client's. */
static bool count_in(_Atomic uint64_t *slot, struct tally fresh) {
    uint64_t seen = atomic_load_explicit(slot, memory_order_relaxed);
    uint64_t changed = 0;
    do {
        struct tally tally = tally_of(seen);
        if (!is_current(tally, fresh)) {
            tally = fresh;
        } else if (tally.tag != fresh.tag) {
            return false;
        } else if (tally.count < BAD_SIGNATURES_PER_SECOND) {
            tally.count++;
        }
        memcpy(&changed, &tally, sizeof changed);
    } while (!atomic_compare_exchange_weak_explicit(slot, &seen, changed, memory_order_relaxed,
                                                    memory_order_relaxed));
    return true;
}

void signature_guard_count(struct signature_guard *guard, uint64_t client, int64_t monotonic_ns) {
    const struct tally fresh = first_tally(client, monotonic_ns);
    for (size_t i = 0; i < GROUP_SIZE; i++) {
        if (count_in(&guard->slots[group_of(client) + i], fresh)) {
            return;
        }
    }
}

static uint64_t mark_of(const struct digest *hash) {
    uint64_t mark = 0;
    memcpy(&mark, hash->bytes, sizeof mark);
    return mark;
}

bool signature_guard_knows_token(const struct signature_guard *guard, const struct digest *hash) {
    const uint64_t mark = mark_of(hash);
    return atomic_load_explicit(&guard->signed_tokens[mark % SIGNED_TOKEN_COUNT],
                                memory_order_relaxed) == mark;
}

void signature_guard_note_token(struct signature_guard *guard, const struct digest *hash,
                                bool is_signed) {
    const uint64_t mark = mark_of(hash);
    if (is_signed != signature_guard_knows_token(guard, hash)) {
        atomic_store_explicit(&guard->signed_tokens[mark % SIGNED_TOKEN_COUNT],
                              is_signed ? mark : 0, memory_order_relaxed);
    }
}
