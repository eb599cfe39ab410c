/* A growing array of 64-bit words to write, and a cursor to read them. Both remember a failure, so
 * that a caller checks once at the end. */
#pragma once

#include "base/span.h"

/* A zeroed one is empty. The owner frees `items`. */
struct words {
    uint64_t *items;
    size_t count;
    bool failed; /* memory ran out */
    size_t capacity;
};

/* Appends bytes, padded with zeros to whole words. */
void words_add_bytes(struct words *words, const void *bytes, size_t length);

static inline void words_add(struct words *words, uint64_t word) {
    words_add_bytes(words, &word, sizeof word);
}

/* The length, and then the bytes. */
void words_add_span(struct words *words, span bytes);

struct word_reader {
    const uint64_t *next;
    size_t left;
    bool failed; /* something was asked for past the end */
};

/* The next `count` groups of `width` words; NULL if there are fewer. */
const uint64_t *words_take(struct word_reader *reader, uint64_t count, size_t width);

/* These give 0, or nothing, past the end. */
uint64_t words_take_one(struct word_reader *reader);
span words_take_span(struct word_reader *reader);
