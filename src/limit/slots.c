#include "limit/slots.h"

#include <stdlib.h>
#include <sys/mman.h>

/* From a page on, an array is mapped. It then grows with no copy and leaves no hole in the heap. */
enum { SMALLEST_BYTES = 256, MAPPED_BYTES = 4096, END_GAPS = 2 };

struct entry *slots_insert(struct slots *slots, uint64_t tag) {
    struct entry *const first = slots_entries(slots) + 1;
    struct entry *const last = first + slots_capacity(slots) - 1;
    struct entry *above = first - 1 + slots_home(slots_capacity(slots), tag);
    if (above->tag > tag) {
        while (above[-1].tag > tag) {
            above--;
        }
    }
    while (above->tag != 0 && above->tag < tag) {
        above++;
    }
    /* The new entry belongs just before `above`. The side with the nearer gap makes way. */
    for (ptrdiff_t distance = 0;; distance++) {
        const size_t moved_bytes = (size_t)distance * sizeof *above;
        if (distance <= last - above && above[distance].tag == 0) {
            memmove(above + 1, above, moved_bytes);
            break;
        }
        if (distance < above - first && above[-distance - 1].tag == 0) {
            memmove(above - distance - 1, above - distance, moved_bytes);
            above--;
            break;
        }
    }
    *above = (struct entry){.tag = tag};
    return above;
}

void slots_remove(struct slots *slots, struct entry *entry) {
    struct entry *const entries = slots_entries(slots);
    const size_t capacity = slots_capacity(slots);
    size_t gap = (size_t)(entry - entries);
    while (entries[gap + 1].tag != 0 && slots_home(capacity, entries[gap + 1].tag) <= gap) {
        entries[gap] = entries[gap + 1];
        gap++;
    }
    while (entries[gap - 1].tag != 0 && slots_home(capacity, entries[gap - 1].tag) >= gap) {
        entries[gap] = entries[gap - 1];
        gap--;
    }
    entries[gap] = (struct entry){0};
}

size_t slots_round_bytes(size_t capacity) {
    const size_t needed = (capacity + END_GAPS) * sizeof(struct entry);
    const size_t unit = needed > MAPPED_BYTES ? MAPPED_BYTES : SMALLEST_BYTES;
    return (needed + unit - 1) / unit * unit;
}

size_t slots_capacity_of(size_t bytes) {
    return bytes / sizeof(struct entry) - END_GAPS;
}

size_t slots_bytes(const struct slots *slots) {
    return slots_capacity(slots) == 0 ? 0 : slots_round_bytes(slots_capacity(slots));
}

static void release(void *memory, size_t bytes) {
    if (bytes >= MAPPED_BYTES) {
        munmap(memory, bytes);
    } else {
        free(memory);
    }
}

static void *resize(void *memory, size_t old_bytes, size_t bytes) {
    const bool was_mapped = old_bytes >= MAPPED_BYTES;
    if (was_mapped == (bytes >= MAPPED_BYTES)) {
        void *moved =
            was_mapped ? mremap(memory, old_bytes, bytes, MREMAP_MAYMOVE) : realloc(memory, bytes);
        return moved == MAP_FAILED ? NULL : moved;
    }
    void *moved =
        was_mapped ? malloc(bytes)
                   : mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (moved == NULL || moved == MAP_FAILED) {
        return NULL;
    }
    if (memory != NULL) {
        memcpy(moved, memory, old_bytes < bytes ? old_bytes : bytes);
        release(memory, old_bytes);
    }
    return moved;
}

/* From the last to the first, so that none lands on one that has yet to move. */
static void spread(struct entry *entries, size_t count, size_t capacity) {
    entries[0] = (struct entry){0};
    memset(entries + count + 1, 0, (capacity + 1 - count) * sizeof *entries);
    size_t place = capacity + 1;
    for (size_t i = count; i > 0; i--) {
        const struct entry entry = entries[i];
        const size_t home = slots_home(capacity, entry.tag);
        place = home < place ? home : place - 1;
        place = place < i ? i : place;
        entries[i].tag = 0;
        entries[place] = entry;
    }
}

bool slots_rebuild(struct slots *slots, size_t count, size_t bytes) {
    const size_t old_bytes = slots_bytes(slots);
    struct entry *entries = slots_entries(slots);
    struct entry *resized = bytes == old_bytes ? entries : resize(entries, old_bytes, bytes);
    if (resized != NULL) {
        entries = resized;
        atomic_store_explicit(&slots->entries, entries, memory_order_relaxed);
        atomic_store_explicit(&slots->capacity, slots_capacity_of(bytes), memory_order_relaxed);
    }
    if (entries != NULL) {
        spread(entries, count, slots_capacity(slots));
    }
    return resized != NULL;
}

void slots_free(struct slots *slots) {
    release(slots_entries(slots), slots_bytes(slots));
}
