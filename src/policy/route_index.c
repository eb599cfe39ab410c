#include "policy/route_index.h"

#include "policy/path.h"

struct route_branch {
    struct name_index literals;
    struct route_branch *parameter;
    struct route_pattern *exact; /* each list is in order, with one pattern a method */
    struct route_pattern *open;
    uint32_t first_order; /* of any pattern here or below */
};

struct search {
    span method;
    bool open_only;
    const struct route_pattern *best;
};

static struct route_branch *new_branch(struct arena *arena, uint32_t order) {
    struct route_branch *branch = arena_calloc(arena, 1, sizeof *branch);
    if (branch != NULL) {
        branch->first_order = order;
    }
    return branch;
}

static struct route_branch *only_branch(struct route_branch **slot, struct arena *arena,
                                        uint32_t order) {
    if (*slot == NULL) {
        *slot = new_branch(arena, order);
    }
    return *slot;
}

static struct route_branch *named_branch(struct name_index *branches, span name,
                                         struct arena *arena, uint32_t order) {
    struct route_branch *branch = name_index_find(branches, name);
    if (branch != NULL) {
        return branch;
    }
    branch = new_branch(arena, order);
    return branch != NULL && name_index_add(branches, arena, name, branch) ? branch : NULL;
}

bool route_index_add(struct route_index *index, struct arena *arena,
                     struct route_pattern *pattern) {
    const uint32_t order = pattern->order = index->count++;
    const span host = span_after(pattern->host, span_starts_with(pattern->host, SPAN("*")));
    index->hosts.ignores_case = true;
    struct route_branch *branch = host.length == 0
                                      ? only_branch(&index->any_host, arena, order)
                                      : named_branch(&index->hosts, host, arena, order);
    for (span rest = pattern->path; branch != NULL && rest.length > 0;) {
        const span segment = path_take_segment(&rest);
        branch = span_equal(segment, SPAN(PATTERN_PARAMETER))
                     ? only_branch(&branch->parameter, arena, order)
                     : named_branch(&branch->literals, segment, arena, order);
    }
    if (branch == NULL) {
        return false;
    }
    struct route_pattern **end = pattern->open ? &branch->open : &branch->exact;
    for (; *end != NULL; end = &(*end)->next) {
        if (span_equal((*end)->method, pattern->method)) {
            return true;
        }
    }
    *end = pattern;
    return true;
}

static bool method_covers(span listed, span method) {
    return listed.length == 0 || span_equal_folded(listed, method) ||
           (span_equal(listed, SPAN("GET")) && span_equal_folded(method, SPAN("HEAD")));
}

static bool could_win(const struct search *search, uint32_t order) {
    return search->best == NULL || order < search->best->order;
}

static void consider(struct search *search, const struct route_pattern *pattern) {
    for (; pattern != NULL && could_win(search, pattern->order); pattern = pattern->next) {
        if (method_covers(pattern->method, search->method)) {
            search->best = pattern;
        }
    }
}

/* It recurses no deeper than the longest pattern. */
static void descend(struct search *search, const struct route_branch *branch, span rest) {
    while (branch != NULL && could_win(search, branch->first_order)) {
        consider(search, branch->open);
        if (rest.length == 0) {
            consider(search, search->open_only ? NULL : branch->exact);
            return;
        }
        if (branch->literals.count == 0 && branch->parameter == NULL) {
            return;
        }
        const span segment = path_take_segment(&rest);
        if (branch->parameter != NULL) {
            descend(search, branch->parameter, rest);
        }
        branch = name_index_find(&branch->literals, segment);
    }
}

static const struct route_pattern *find(const struct route_index *index, struct search search,
                                        span host, span path) {
    enum { HOST_NAME_LENGTH_MAX = 255 };
    if (index->hosts.count > 0) {
        host = host_name_of(host);
        /* The whole name, then each ending that starts with a dot. */
        for (size_t i = 0; i < host.length; i++) {
            if ((i == 0 || host.data[i] == '.') && host.length - i <= HOST_NAME_LENGTH_MAX) {
                descend(&search, name_index_find(&index->hosts, span_after(host, i)), path);
            }
        }
    }
    descend(&search, index->any_host, path);
    return search.best;
}

const struct route_pattern *route_index_match(const struct route_index *index, span method,
                                              span host, span path) {
    return find(index, (struct search){.method = method}, host, path);
}

/* Taken as a request, a pattern's parameters, star and blanks equal no literal. */
const struct route_pattern *route_index_cover(const struct route_index *index,
                                              const struct route_pattern *pattern) {
    return find(index, (struct search){.method = pattern->method, .open_only = pattern->open},
                pattern->host, pattern->path);
}
