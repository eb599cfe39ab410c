#include "base/name_index.h"

struct name_slot {
    span name;
    void *value; /* NULL in a free slot */
    uint64_t hash;
};

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint64_t hash_of(const struct name_index *index, span name) {
    /* The two cases of a letter differ in this one bit. */
    const uint64_t fold = index->ignores_case ? UINT64_C(0x2020202020202020) : 0;
    uint64_t hash = name.length;
    uint64_t word = 0;
    for (; name.length >= sizeof word; name = span_after(name, sizeof word)) {
        memcpy(&word, name.data, sizeof word);
        hash = mix(hash, word | fold);
    }
    word = 0;
    for (size_t i = 0; i < name.length; i++) {
        word = word << 8 | (uint8_t)name.data[i];
    }
    return mix(mix(hash, word | fold), 0);
}

static void place(struct name_index *index, struct name_slot slot) {
    size_t position = slot.hash & (index->capacity - 1);
    while (index->slots[position].value != NULL) {
        position = (position + 1) & (index->capacity - 1);
    }
    index->slots[position] = slot;
}

static bool grow(struct name_index *index, struct arena *arena) {
    struct name_index larger = *index;
    larger.capacity = index->capacity == 0 ? 2 : index->capacity * 2;
    larger.slots = arena_calloc(arena, larger.capacity, sizeof *larger.slots);
    if (larger.slots == NULL || larger.capacity == 0) {
        return false;
    }
    for (size_t i = 0; i < index->capacity; i++) {
        if (index->slots[i].value != NULL) {
            place(&larger, index->slots[i]);
        }
    }
    *index = larger;
    return true;
}

bool name_index_add(struct name_index *index, struct arena *arena, span name, void *value) {
    if (index->count >= index->capacity / 2 && !grow(index, arena)) {
        return false;
    }
    place(index, (struct name_slot){name, value, hash_of(index, name)});
    index->count++;
    return true;
}

void *name_index_search(const struct name_index *index, span name) {
    const uint64_t hash = hash_of(index, name);
    for (size_t position = hash;; position++) {
        const struct name_slot *slot = &index->slots[position & (index->capacity - 1)];
        if (slot->value == NULL ||
            (slot->hash == hash && (index->ignores_case ? span_equal_folded(slot->name, name)
                                                        : span_equal(slot->name, name)))) {
            return slot->value;
        }
    }
}
