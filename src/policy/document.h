/* A YAML document as a tree in which every value knows its place. */
#pragma once

#include "policy/faults.h"

enum {
    DOCUMENT_DEPTH_MAX = 32,
    DOCUMENT_VALUES_MAX = 20 * 1000 * 1000,
    DOCUMENT_ALIASED_MAX = 64 * 1024 * 1024, /* bytes that all aliases together stand for */
};

enum node_kind {
    NODE_EMPTY,  /* nothing, ~ or null */
    NODE_BROKEN, /* its fault is already reported */
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
};

struct node {
    struct place place;
    enum node_kind kind;
    uint32_t count; /* a list's items, or a map's entries */
    union {
        span text;          /* ends in NUL and holds no other */
        struct node *items; /* in a map, keys and values in turn; the keys are distinct text */
    };
};

static inline const struct node *node_key(const struct node *map, size_t entry) {
    return &map->items[2 * entry];
}

static inline const struct node *node_value(const struct node *map, size_t entry) {
    return &map->items[2 * entry + 1];
}

/* The value under that key in any letter case, or NULL, also when `map` is NULL or no map. */
const struct node *node_get(const struct node *map, const char *key);

/*
 * Resolves aliases, merge keys and ${NAME}. Returns NULL after a fault that leaves no tree. The
 * tree lives in `arena` and borrows `source`.
 */
const struct node *document_parse(span yaml, const char *source, struct arena *arena,
                                  struct faults *faults);
