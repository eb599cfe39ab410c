/* Everyone of one kind that a replay has met, and what became of their requests. */
#pragma once

#include "base/arena.h"
#include "replay/log/entry.h"
#include "replay/ranking.h"

struct member {
    span key;          /* its bytes (pipeline/key.h) */
    uint64_t requests; /* set by roster_close */
    uint64_t refused;
    uint64_t delayed;
    int64_t first_touched_us;
    int64_t last_touched_us;
    uint64_t line; /* where it first appears */
    uint32_t file;
};

/* Most requests touch only this. */
struct roster_slot {
    uint64_t fingerprint;
    uint32_t requests; /* 0 in an empty slot */
    uint32_t member;
};

/* Zeroed, it is empty. */
struct roster {
    struct roster_slot *slots;
    size_t slot_count;      /* a power of two */
    struct member *members; /* in the order of their first requests */
    size_t count;
    size_t capacity;
    struct arena keys;

    /* Set by roster_close. */
    size_t touched;
    const struct member *ranked[RANKED_MAX]; /* the most refused, then the most delayed */
    size_t ranked_count;
};

/* Counts a request, and returns the member's number. The fingerprint is a keyed hash of the key. */
uint32_t roster_count(struct roster *roster, uint64_t fingerprint, span key,
                      const struct entry_facts *facts);

static inline void roster_prefetch(const struct roster *roster, uint64_t fingerprint) {
    if (roster->slots != NULL) {
        __builtin_prefetch(&roster->slots[fingerprint & (roster->slot_count - 1)]);
    }
}

/* Notes that the member's request was refused, or else delayed. */
void roster_touch(struct roster *roster, uint32_t member, bool refused, int64_t time_us);

/* After the last request. */
void roster_close(struct roster *roster);

void roster_free(struct roster *roster);
