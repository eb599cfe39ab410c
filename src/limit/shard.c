#include "limit/shard.h"

#include <stdlib.h>

enum {
    NEIGHBOURS = 16,         /* slots searched for an entry to displace */
    SWEEP_GAP_US_A_SLOT = 20 /* keeps sweeping to a thousandth of a shard's time */
};

static bool is_crowded(const struct shard *shard) {
    return shard->entry_count * 10 >= slots_capacity(&shard->slots) * 9;
}

/* Moves the live entries to the front, in order. */
static void pack(struct shard *shard) {
    struct entry *entries = slots_entries(&shard->slots);
    const size_t capacity = slots_capacity(&shard->slots);
    const int64_t now_us = shard->timeline.now_us;
    size_t count = 0;
    for (size_t i = 1; i <= capacity; i++) {
        struct entry entry = entries[i];
        const bool taken = entry.tag != 0;
        const bool live = entry.state.expires_us > now_us;
        if (taken > live) {
            shard_clear(shard, &entry);
        }
        entries[count + 1] = entry;
        count += taken & live;
    }
    shard->entry_count = count;
}

/* An array is kept between 80% and 90% full as it grows, which holds a 24-byte entry to 30 bytes.
 * Small ones double, as their size matters less than how often they move. */
static size_t fitting_bytes(const struct shard *shard, size_t added) {
    const size_t count = shard->entry_count + added;
    const size_t bytes = slots_bytes(&shard->slots);
    const size_t wanted = slots_round_bytes(count < 64 ? 2 * count : count + count * 2 / 9);
    const bool has_room = count * 20 <= slots_capacity(&shard->slots) * 17;
    return has_room && wanted > bytes / 2 ? bytes : wanted;
}

/* Fails if the system denied memory. The cap only keeps the array at its size. */
static bool rebuild(struct shard *shard, size_t added) {
    struct budget *budget = &shard->table->budget;
    pack(shard);
    const size_t old_bytes = slots_bytes(&shard->slots);
    size_t bytes = fitting_bytes(shard, added);
    if (old_bytes == 0) {
        budget_force(budget, bytes);
    } else if (bytes > old_bytes && !budget_take(budget, bytes - old_bytes)) {
        bytes = old_bytes;
    }
    const bool resized = slots_rebuild(&shard->slots, shard->entry_count, bytes);
    budget_return(budget, (bytes > old_bytes ? bytes : old_bytes) - slots_bytes(&shard->slots));

    const size_t capacity = slots_capacity(&shard->slots);
    shard->inserts_before_rebuild = resized && is_crowded(shard) ? capacity / 8 : 0;
    shard->sweep_due_us =
        shard->timeline.now_us + SECOND_US + (int64_t)capacity * SWEEP_GAP_US_A_SLOT;
    return resized;
}

bool shard_reserve(struct shard *shard, size_t added) {
    /* A first array is granted whatever the cap, so it has to be a small one. */
    return (slots_capacity(&shard->slots) > 0 || rebuild(shard, 1)) && rebuild(shard, added);
}

void shard_sweep(struct shard *shard) {
    if (shard->entry_count > 0 && shard->timeline.now_us >= shard->sweep_due_us) {
        rebuild(shard, 1);
    }
}

/* A refilled neighbour, or else the one that has spent least. Slots in flight are never displaced:
 * their receipts must find them. */
static struct entry *choose_victim(struct shard *shard, uint64_t tag) {
    const size_t capacity = slots_capacity(&shard->slots);
    const size_t home = slots_home(capacity, tag);
    const size_t first = home > NEIGHBOURS / 2 ? home - NEIGHBOURS / 2 : 1;
    struct entry *victim = NULL;
    uint64_t least = UINT64_MAX;
    for (size_t i = first; i < first + NEIGHBOURS && i <= capacity; i++) {
        struct entry *entry = slots_entries(&shard->slots) + i;
        if (entry->tag == 0 || entry->state.expires_us == INT64_MAX) {
            continue;
        }
        if (entry->state.expires_us <= shard->timeline.now_us) {
            return entry;
        }
        const struct terms *terms = shard_terms(shard, entry);
        const uint64_t spent = algorithm_spent(terms, entry->state, shard->timeline.now_us);
        if (spent < least) {
            least = spent;
            victim = entry;
        }
    }
    return victim;
}

bool shard_prepare_overflow(struct shard *shard) {
    struct table *table = shard->table;
    const size_t bytes = budget_cap(&table->budget) / 32 / (table->shard_mask + 1);
    return overflow_prepare(&shard->overflow, bytes, &table->budget);
}

static enum placement displace(struct shard *shard, uint64_t tag) {
    struct entry *victim = choose_victim(shard, tag);
    if (victim == NULL) {
        const bool has_gaps = (shard->entry_count + 1) * 20 < slots_capacity(&shard->slots) * 19;
        return has_gaps ? PLACED : PLACEMENT_FULL;
    }
    if (victim->state.expires_us > shard->timeline.now_us) {
        if (!shard_prepare_overflow(shard)) {
            return PLACEMENT_NO_MEMORY;
        }
        overflow_absorb(overflow_cell(&shard->overflow, victim->tag), shard_terms(shard, victim),
                        victim->state, shard->timeline.now_us);
        shard->displaced++;
    }
    shard_clear(shard, victim);
    slots_remove(&shard->slots, victim);
    shard->entry_count--;
    return PLACED;
}

enum placement shard_insert(struct shard *shard, uint64_t tag, struct entry **entry) {
    if (shard->inserts_before_rebuild > 0) {
        shard->inserts_before_rebuild--;
    } else if (is_crowded(shard) && !rebuild(shard, 1) && is_crowded(shard)) {
        return PLACEMENT_NO_MEMORY;
    }
    const enum placement placement = is_crowded(shard) ? displace(shard, tag) : PLACED;
    if (placement == PLACED) {
        *entry = slots_insert(&shard->slots, tag);
        shard->entry_count++;
    }
    return placement;
}

void shard_free(struct shard *shard) {
    struct entry *entries = slots_entries(&shard->slots);
    for (size_t i = 1; i <= slots_capacity(&shard->slots); i++) {
        if (entries[i].tag != 0) {
            shard_clear(shard, &entries[i]);
        }
    }
    slots_free(&shard->slots);
    free(shard->terms);
    free(shard->overflow.cells);
}
