/*
 * Finds the first pattern that matches a request. It is a tree of hosts and path segments, so a
 * search costs by the length of the path and not by the number of routes. Zeroed, it is empty.
 */
#pragma once

#include "base/name_index.h"

/* How a parameter is written in a pattern's path. No literal segment has braces. */
#define PATTERN_PARAMETER "{}"

enum { PATTERN_SEGMENTS_MAX = 64 };

struct route_pattern {
    span method; /* empty for any */
    span host;   /* a name, *.name, or empty for any */
    span path;   /* normal (policy/path.h) */
    bool open;   /* it also matches all that lies below the path */
    const struct policy_route *route;
    const span *parameters; /* for each segment, its parameter's name, or an empty span */
    size_t segment_count;

    uint32_t order;             /* the index sets these two */
    struct route_pattern *next; /* that ends at the same place in the tree */
};

/* The position of the segment that is the parameter `name`, or -1. */
static inline int pattern_parameter(const struct route_pattern *pattern, span name) {
    for (size_t i = 0; i < pattern->segment_count; i++) {
        if (span_equal_folded(pattern->parameters[i], name)) {
            return (int)i;
        }
    }
    return -1;
}

struct route_index {
    struct route_branch *any_host;
    struct name_index hosts; /* a wildcard is filed without its star */
    uint32_t count;
};

/* Earlier patterns win. The index borrows the pattern. */
MUST_USE bool route_index_add(struct route_index *index, struct arena *arena,
                              struct route_pattern *pattern);

/* `host` is as sent; `path` is normal. NULL when nothing matches. */
const struct route_pattern *route_index_match(const struct route_index *index, span method,
                                              span host, span path);

/* A pattern that matches every request that `pattern` does, or NULL. */
const struct route_pattern *route_index_cover(const struct route_index *index,
                                              const struct route_pattern *pattern);
