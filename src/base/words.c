#include "base/words.h"

#include <stdlib.h>

static uint64_t words_for(uint64_t bytes) {
    return bytes / sizeof(uint64_t) + (bytes % sizeof(uint64_t) != 0);
}

void words_add_bytes(struct words *words, const void *bytes, size_t length) {
    const size_t count = words->count + words_for(length);
    if (length == 0 || words->failed) {
        return;
    }
    if (count > words->capacity) {
        uint64_t *items = reallocarray(words->items, count, 2 * sizeof *items);
        if (items == NULL) {
            words->failed = true;
            return;
        }
        words->items = items;
        words->capacity = 2 * count;
    }
    words->items[count - 1] = 0;
    memcpy(words->items + words->count, bytes, length);
    words->count = count;
}

void words_add_span(struct words *words, span bytes) {
    words_add(words, bytes.length);
    words_add_bytes(words, bytes.data, bytes.length);
}

const uint64_t *words_take(struct word_reader *reader, uint64_t count, size_t width) {
    if (reader->failed || count > reader->left / width) {
        reader->failed = true;
        return NULL;
    }
    const uint64_t *taken = reader->next;
    reader->next += count * width;
    reader->left -= count * width;
    return taken;
}

uint64_t words_take_one(struct word_reader *reader) {
    const uint64_t *word = words_take(reader, 1, 1);
    return word == NULL ? 0 : *word;
}

span words_take_span(struct word_reader *reader) {
    const uint64_t length = words_take_one(reader);
    const uint64_t *bytes = words_take(reader, words_for(length), 1);
    return bytes == NULL ? SPAN("") : (span){(const char *)bytes, length};
}
