#include "policy/strip_prefix.h"

#include "base/text.h"
#include "policy/path.h"

/* Returns false unless the written prefix is the start of the pattern's path. */
static bool count_segments(span prefix, const struct route_pattern *pattern, size_t *count) {
    span path = pattern->path;
    for (*count = 0; prefix.length > 0; ++*count) {
        const span segment = path_take_segment(&prefix);
        const span expected =
            span_starts_with(segment, SPAN("{")) ? SPAN(PATTERN_PARAMETER) : segment;
        if (path.length == 0 || !span_equal(path_take_segment(&path), expected)) {
            return false;
        }
    }
    return true;
}

static bool read_written_prefix(struct reader *reader, const struct node *value,
                                struct policy_route *route) {
    char *room = reader_alloc(reader, value, value->text.length + 1, 1);
    if (room == NULL) {
        return false;
    }
    const span prefix = path_normalise(value->text, room);
    for (size_t i = 0; i < route->pattern_count; i++) {
        if (!count_segments(prefix, &route->patterns[i], &route->stripped_segments)) {
            return FAULT(reader, value,
                         "this route's paths do not start with %.*s; write whole segments from the "
                         "start of its match",
                         EXCERPT(value->text));
        }
    }
    return true;
}

bool read_strip_prefix(struct reader *reader, const struct node *value,
                       const struct setting *setting, void *field) {
    struct policy_route *route = field;
    if (route->respond != NULL) {
        return FAULT(reader, value, "a route that responds forwards no path; remove strip_prefix");
    }
    if (value->kind == NODE_TEXT && span_starts_with(value->text, SPAN("/"))) {
        return read_written_prefix(reader, value, route);
    }
    const struct setting words = {.name = setting->name, .example = "true, or a path such as /api"};
    bool wanted = false;
    if (!read_boolean(reader, value, &words, &wanted)) {
        return false;
    }
    for (size_t i = 0; wanted && i < route->pattern_count; i++) {
        if (i > 0 && route->stripped_segments != route->patterns[i].segment_count) {
            return FAULT(reader, value,
                         "this route's paths differ in length; write the prefix, such as /api");
        }
        route->stripped_segments = route->patterns[i].segment_count;
    }
    return true;
}

/* The prefix is counted in segments, since the client may have spelt it any way that matches. */
span route_forwarded_target(const struct policy_route *route, span target, struct arena *arena) {
    if (route->stripped_segments == 0) {
        return target;
    }
    span query = target;
    span path = span_cut(&query, '?');
    const size_t path_length = path.length;
    char *room = arena_alloc(arena, target.length + 1);
    if (room == NULL) {
        return (span){0};
    }
    for (size_t stripped = 0; stripped < route->stripped_segments && path.length > 0;) {
        const span before = path;
        path_take_segment(&path);
        stripped += path_normalise(span_between(before.data, path.data), room).length > 0;
    }
    struct text rest = text_over(room, target.length + 1);
    text_add(&rest, path.length > 0 ? path : SPAN("/"));
    text_add(&rest, span_after(target, path_length));
    return text_span(&rest);
}
