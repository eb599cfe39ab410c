#include "observe/top_list.h"

#include <stdlib.h>

#include "base/json_text.h"

struct top_label *top_list_add(struct top_list *list, uint64_t hash, uint64_t weight) {
    struct top_count *set = &list->counts[hash % TOP_SETS * TOP_WAYS];
    struct top_count *entry = set;
    for (size_t i = 1; i < TOP_WAYS && entry->hash != hash; i++) {
        entry = set[i].hash == hash || set[i].rank < entry->rank ? &set[i] : entry;
    }
    struct top_label *label = &list->labels[entry - list->counts];
    if (entry->hash != hash || entry->certain == 0) {
        entry->hash = hash;
        entry->certain = 0;
        label->kind = NULL;
    }
    entry->certain += weight;
    entry->rank += weight;
    return label;
}

/* An inherited rank stays behind: passed on each time, a flood's would outweigh real clients. */
void top_list_merge(struct top_list *total, const struct top_list *part) {
    for (size_t i = 0; i < TOP_ENTRIES; i++) {
        if (part->counts[i].certain > 0) {
            *top_list_add(total, part->counts[i].hash, part->counts[i].certain) = part->labels[i];
        }
    }
}

void top_list_clear(struct top_list *list) {
    memset(list->counts, 0, sizeof list->counts);
}

static int compare_entries(const void *a, const void *b) {
    const struct top_entry *left = a;
    const struct top_entry *right = b;
    return left->count != right->count ? (left->count < right->count) - (left->count > right->count)
                                       : strcmp(left->label->name, right->label->name);
}

size_t top_list_rank(const struct top_list *list, struct top_entry entries[static TOP_ENTRIES]) {
    size_t count = 0;
    for (size_t i = 0; i < TOP_ENTRIES; i++) {
        if (list->counts[i].certain > 0) {
            entries[count++] = (struct top_entry){&list->labels[i], list->counts[i].certain};
        }
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    return count;
}

void top_text_set(char *buffer, size_t size, span text) {
    struct text copy = text_over(buffer, size - 1);
    while (text.length > 0 && !copy.overflowed) {
        const uint8_t first = (uint8_t)text.data[0];
        const size_t length = first < 0x80 ? 1 : utf8_character_length(text);
        const bool is_control = first < ' ' || first == 0x7f ||
                                (length == 2 && first == 0xc2 && (uint8_t)text.data[1] < 0xa0);
        text_add(&copy, length == 0 || is_control ? SPAN("?") : span_first(text, length));
        text = span_after(text, length > 0 ? length : 1);
    }
    buffer[copy.length] = '\0';
}
