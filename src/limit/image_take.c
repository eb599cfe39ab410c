#include "limit/image_layout.h"

#include <stdlib.h>

#include "limit/log_ring.h"

/* These bound the work of one turn with the lock. */
enum { SLOTS_A_TURN = 256, LOG_RECORDS_MAX = 2048 };

size_t table_shard_count(const struct table *table) {
    return table->shard_mask + 1;
}

size_t table_memory(const struct table *table) {
    return budget_cap(&table->budget);
}

bool table_take_changed(struct table *table) {
    bool changed = false;
    for (struct shard *shard = table->shards; shard <= table->shards + table->shard_mask; shard++) {
        lock_acquire(&shard->lock);
        changed |= shard->changed;
        shard->changed = false;
        lock_release(&shard->lock);
    }
    return changed;
}

/* Entries move between turns, but stay in the order of their tags, so a tag marks the place. */
struct walk {
    uint64_t next_tag;
    bool ended;
    size_t count;
    struct entry taken[SLOTS_A_TURN];
    struct words logs;
};

static void take_some(struct shard *shard, struct walk *walk) {
    const struct entry *entries = slots_entries(&shard->slots);
    const size_t capacity = slots_capacity(&shard->slots);
    const size_t log_words_end = walk->logs.count + LOG_RECORDS_MAX;
    size_t place = capacity == 0 ? 1 : slots_place(&shard->slots, walk->next_tag);
    size_t seen = 0;
    walk->count = 0;
    for (; place <= capacity && seen < SLOTS_A_TURN && walk->logs.count < log_words_end; place++) {
        struct entry entry = entries[place];
        if (entry.tag == 0) {
            continue;
        }
        seen++;
        walk->next_tag = (entry.tag | TERMS_ID_MASK) + 1;
        if (entry.state.expires_us > shard->timeline.now_us &&
            entry.state.expires_us != INT64_MAX) {
            const size_t log_place = walk->logs.count;
            if (shard_terms(shard, &entry)->algorithm == ALGORITHM_SLIDING_LOG &&
                log_export(entry.state, LOG_RECORDS_MAX, &walk->logs)) {
                entry.state.detail = 2 * log_place;
            }
            walk->taken[walk->count++] = entry;
        }
    }
    walk->ended = place > capacity || walk->next_tag == 0;
}

/* Cells come after the entries, so a key that is displaced meanwhile is in one or the other. */
static void take_rest(struct shard *shard, struct image_head *head, struct words *image) {
    const struct timeline *timeline = &shard->timeline;
    head->now_us = timeline->now_us;
    head->wall_ahead_us = timeline->wall_ahead_us;
    head->stepped_us = timeline->stepped_us;
    head->wall_ahead_before_us = timeline->wall_ahead_before_us;
    head->terms_count = shard->terms_capacity;
    words_add_bytes(image, shard->terms, shard->terms_capacity * sizeof(struct terms));
    for (size_t i = 0; i < shard->overflow.count && head->cell_count == 0; i++) {
        if (shard->overflow.cells[i].state.expires_us > timeline->now_us) {
            head->cell_count = shard->overflow.count;
        }
    }
    words_add_bytes(image, shard->overflow.cells, head->cell_count * sizeof(struct cell));
}

void image_take(struct table *table, size_t index, struct instant now, struct words *image) {
    struct shard *shard = &table->shards[index];
    struct image_head head = {.shard_count = table_shard_count(table), .shard = index};
    struct walk walk = {.next_tag = 1};
    image->count = 0;
    words_add_bytes(image, &head, sizeof head);
    while (!walk.ended) {
        lock_acquire(&shard->lock);
        timeline_advance(&shard->timeline, now);
        shard->terms_pinned = true;
        take_some(shard, &walk);
        lock_release(&shard->lock);
        /* Outside the lock, which also gives a waiting decision the time to take it. */
        words_add_bytes(image, walk.taken, walk.count * sizeof(struct entry));
        head.entry_count += walk.count;
    }
    head.log_word_count = walk.logs.count;
    words_add_bytes(image, walk.logs.items, walk.logs.count * sizeof(uint64_t));
    image->failed |= walk.logs.failed;
    free(walk.logs.items);

    lock_acquire(&shard->lock);
    take_rest(shard, &head, image);
    shard->terms_pinned = false;
    lock_release(&shard->lock);
    if (!image->failed) {
        memcpy(image->items, &head, sizeof head);
    }
}
