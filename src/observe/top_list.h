/*
 * The most frequent names of a stream, in fixed memory: the Space-Saving algorithm, run on each of
 * several small sets so that an addition looks at only a few entries. A name that makes up more
 * than 1/TOP_WAYS of its set, which is about 1/TOP_ENTRIES of the stream, is always kept.
 */
#pragma once

#include "base/span.h"

enum { TOP_SETS = 32, TOP_WAYS = 8, TOP_ENTRIES = TOP_SETS * TOP_WAYS };
enum { TOP_NAME_MAX = 200, TOP_LIMIT_MAX = 100 };

/* Both texts end in NUL. */
struct top_label {
    const char *kind; /* a literal */
    char name[TOP_NAME_MAX + 1];
    char limit[TOP_LIMIT_MAX + 1];
};

struct top_count {
    uint64_t hash;
    uint64_t certain; /* counted under this name since it came in; 0 in a free entry */
    uint64_t rank;    /* that, and the rank of the name that it displaced */
};

/* Zeroed, it is empty. */
struct top_list {
    struct top_count counts[TOP_ENTRIES];
    struct top_label labels[TOP_ENTRIES];
};

/*
 * `hash` stands for the name, and must be under a secret. Returns the entry's label, for the caller
 * to fill in or bring up to date; its `kind` is NULL if the name has just come in.
 */
struct top_label *top_list_add(struct top_list *list, uint64_t hash, uint64_t weight);

/* The labels of `part` replace those of the same names. */
void top_list_merge(struct top_list *total, const struct top_list *part);

void top_list_clear(struct top_list *list);

struct top_entry {
    const struct top_label *label;
    uint64_t count; /* never above the true one */
};

/* Most frequent first. Returns how many there are. */
size_t top_list_rank(const struct top_list *list, struct top_entry entries[static TOP_ENTRIES]);

/* Copies what fits, up to a whole character. Control characters and stray bytes become '?'. */
void top_text_set(char *buffer, size_t size, span text);
