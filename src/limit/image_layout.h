/* The words of an image. Saved files hold these, so a change here is a new format of those.
 *
 * A head is followed by entries, the words of logs, terms and cells. An entry is as in a table,
 * except that an even detail of a sliding_log is twice the place of its log among those words. A
 * log is its number of records, and the time and cost of each. */
#pragma once

#include "limit/image.h"
#include "limit/shard.h"

#define WORDS_IN(type) (sizeof(type) / sizeof(uint64_t))

struct image_head {
    uint64_t shard_count, shard;
    int64_t now_us, wall_ahead_us, stepped_us, wall_ahead_before_us;
    uint64_t entry_count, log_word_count, terms_count;
    uint64_t cell_count; /* all of the shard's, or none */
};

_Static_assert(sizeof(struct entry) == 24 && sizeof(struct terms) == 24 &&
                   sizeof(struct cell) == 40 && TERMS_ID_BITS == 12,
               "these are saved as they are");
_Static_assert(ALGORITHM_TOKEN_BUCKET == 1 && ALGORITHM_LEAKY_BUCKET == 2 &&
                   ALGORITHM_FIXED_WINDOW == 3 && ALGORITHM_SLIDING_LOG == 4 &&
                   ALGORITHM_SLIDING_WINDOW == 5 && CALENDAR_DAY == 1 && CALENDAR_WEEK == 2 &&
                   CALENDAR_MONTH == 3,
               "these are saved as numbers");

/* An image's parts. Read the arrays with the three functions below, as they are only words. */
struct image_parts {
    struct image_head head;
    const uint64_t *entries, *logs, *terms, *cells;
};

/* Fails unless the words are exactly as many as the head says. */
bool image_split(struct word_reader image, struct image_parts *parts);

static inline struct entry image_entry(const struct image_parts *parts, size_t index) {
    struct entry entry;
    memcpy(&entry, parts->entries + index * WORDS_IN(struct entry), sizeof entry);
    return entry;
}

static inline struct terms image_terms(const struct image_parts *parts, uint64_t tag) {
    struct terms terms;
    memcpy(&terms, parts->terms + (tag & TERMS_ID_MASK) * WORDS_IN(struct terms), sizeof terms);
    return terms;
}

static inline struct cell image_cell(const struct image_parts *parts, size_t index) {
    struct cell cell;
    memcpy(&cell, parts->cells + index * WORDS_IN(struct cell), sizeof cell);
    return cell;
}

static inline bool image_has_log(const struct terms *terms, struct state state) {
    return terms->algorithm == ALGORITHM_SLIDING_LOG && state.detail % 2 == 0;
}
