#include "replay/log/window.h"

#include <stdalign.h>

#include "replay/memory.h"

enum { CHUNK_SIZE = 8192 };

struct window_chunk {
    struct window_chunk *next;
    size_t used;
    size_t capacity;
    char bytes[];
};

/* Each text that is not empty follows, after its length; then the lists' names and values. */
struct record {
    struct entry_facts facts;
    uint32_t size;
    uint16_t texts_present;
    uint8_t list_counts[ENTRY_LIST_COUNT];
    char bytes[];
};

static char *pack_text(char *place, span text) {
    const uint32_t length = (uint32_t)text.length;
    memcpy(place, &length, sizeof length);
    memcpy(place + sizeof length, text.data, length);
    return place + sizeof length + length;
}

static const char *unpack_text(const char *place, span *text) {
    uint32_t length = 0;
    memcpy(&length, place, sizeof length);
    *text = (span){place + sizeof length, length};
    return place + sizeof length + length;
}

static size_t packed_size(const struct log_entry *entry) {
    size_t size = offsetof(struct record, bytes);
    for (size_t i = 0; i < ENTRY_TEXT_COUNT; i++) {
        size += entry->texts[i].length > 0 ? sizeof(uint32_t) + entry->texts[i].length : 0;
    }
    for (const struct fields *list = entry->lists; list < entry->lists + ENTRY_LIST_COUNT; list++) {
        for (size_t i = 0; i < list->count; i++) {
            size += 2 * sizeof(uint32_t) + list->items[i].name.length + list->items[i].value.length;
        }
    }
    return (size + alignof(struct record) - 1) & ~(alignof(struct record) - 1);
}

static void pack(const struct log_entry *entry, struct record *record) {
    char *place = record->bytes;
    unsigned present = 0;
    record->facts = entry->facts;
    for (size_t i = 0; i < ENTRY_TEXT_COUNT; i++) {
        if (entry->texts[i].length > 0) {
            present |= 1U << i;
            place = pack_text(place, entry->texts[i]);
        }
    }
    record->texts_present = (uint16_t)present;
    for (size_t list = 0; list < ENTRY_LIST_COUNT; list++) {
        const struct fields fields = entry->lists[list];
        record->list_counts[list] = (uint8_t)fields.count;
        for (size_t i = 0; i < fields.count; i++) {
            place = pack_text(pack_text(place, fields.items[i].name), fields.items[i].value);
        }
    }
}

static void visit(const struct window *window, const struct record *record) {
    struct field fields[ENTRY_LIST_COUNT][ENTRY_LIST_MAX];
    struct log_entry entry;
    const char *place = record->bytes;
    entry.facts = record->facts;
    for (size_t i = 0; i < ENTRY_TEXT_COUNT; i++) {
        entry.texts[i] = SPAN("");
        if (record->texts_present >> i & 1) {
            place = unpack_text(place, &entry.texts[i]);
        }
    }
    for (size_t list = 0; list < ENTRY_LIST_COUNT; list++) {
        entry.lists[list] = (struct fields){fields[list], record->list_counts[list]};
        for (size_t i = 0; i < record->list_counts[list]; i++) {
            place = unpack_text(unpack_text(place, &fields[list][i].name), &fields[list][i].value);
        }
    }
    window->visit(window->context, &entry);
}

static bool comes_before(const struct entry_facts *a, const struct entry_facts *b) {
    return a->time_us != b->time_us ? a->time_us < b->time_us
           : a->file != b->file     ? a->file < b->file
                                    : a->line < b->line;
}

static struct record *make_room(struct window *window, struct window_slot *slot, size_t size) {
    struct window_chunk *chunk = slot->last;
    if (chunk == NULL || chunk->capacity - chunk->used < size) {
        const size_t capacity = size > CHUNK_SIZE ? size : CHUNK_SIZE;
        chunk = or_exit(malloc(sizeof *chunk + capacity));
        *chunk = (struct window_chunk){.capacity = capacity};
        *(slot->last != NULL ? &slot->last->next : &slot->first) = chunk;
        slot->last = chunk;
        window->bytes += capacity;
    }
    struct record *record = (void *)(chunk->bytes + chunk->used);
    chunk->used += size;
    record->size = (uint32_t)size;
    return record;
}

void window_add(struct window *window, const struct log_entry *entry) {
    const int64_t second = entry->facts.time_us / SECOND_US;
    INVARIANT(second >= window->first_second && second - window->first_second < WINDOW_SLOTS);
    struct window_slot *slot = &window->slots[second % WINDOW_SLOTS];
    struct record *record = make_room(window, slot, packed_size(entry));
    pack(entry, record);
    slot->unsorted |= slot->latest != NULL && comes_before(&entry->facts, slot->latest);
    slot->latest = &record->facts;
    slot->count++;
    window->count++;
}

static int compare_records(const void *a, const void *b) {
    return comes_before(*(const void *const *)a, *(const void *const *)b) ? -1 : 1;
}

static void visit_slot(const struct window *window, const struct window_slot *slot) {
    const void **order = slot->unsorted ? zeroed_array(slot->count, sizeof *order) : NULL;
    size_t count = 0;
    for (const struct window_chunk *chunk = slot->first; chunk != NULL; chunk = chunk->next) {
        for (size_t offset = 0; offset < chunk->used;) {
            const struct record *record = (const void *)(chunk->bytes + offset);
            offset += record->size;
            if (order != NULL) {
                order[count++] = record;
            } else {
                visit(window, record);
            }
        }
    }
    if (order != NULL) {
        qsort(order, count, sizeof *order, compare_records);
        for (size_t i = 0; i < count; i++) {
            visit(window, order[i]);
        }
        free(order);
    }
}

static void empty_slot(struct window *window, struct window_slot *slot) {
    for (struct window_chunk *chunk = slot->first, *next; chunk != NULL; chunk = next) {
        next = chunk->next;
        window->bytes -= chunk->capacity;
        free(chunk);
    }
    window->count -= slot->count;
    *slot = (struct window_slot){0};
}

void window_release(struct window *window, int64_t second) {
    for (; window->first_second < second && window->count > 0; window->first_second++) {
        struct window_slot *slot = &window->slots[window->first_second % WINDOW_SLOTS];
        visit_slot(window, slot);
        empty_slot(window, slot);
    }
    window->first_second = second > window->first_second ? second : window->first_second;
}

void window_clear(struct window *window) {
    for (size_t i = 0; i < WINDOW_SLOTS; i++) {
        empty_slot(window, &window->slots[i]);
    }
}
