/* The one spelling of a path or a host, by which routes match and keys count. */
#pragma once

#include "base/span.h"

enum path_form {
    PATH_PLAIN,      /* already normal */
    PATH_IRREGULAR,  /* path_resolve, then path_normalise, make it so */
    PATH_FRAGMENTED, /* the target holds a #, at which some servers end the path and others not */
};

/* Finds the path in a target that starts with a slash, and tells what it needs. */
enum path_form path_survey(span target, span *path);

/*
 * Removes dot segments (RFC 3986, 5.2.4) and changes nothing else. `output` has room for the path.
 * Fails on a dot segment behind %2F, %5C, \ or ; because servers disagree on what that means.
 */
MUST_USE bool path_resolve(span path, char *output, span *resolved);

/*
 * Lower case, with no empty segment, ;parameters or percent-escape but %2f. Each segment follows
 * a slash, so the root is empty. `output` has room for the path.
 */
span path_normalise(span path, char *output);

/* Whether a normal path has %2f or a backslash, which some servers take for a slash. */
bool path_hides_slash(span path);

/*
 * A normal path as those servers read it. `output` has room for it. Sets `*shared_segments` to the
 * number of segments before the first that is divided.
 */
span path_divide(span path, char *output, size_t *shared_segments);

/* Takes the first segment out of a normal path that is not empty. */
static inline span path_take_segment(span *rest) {
    size_t end = 1;
    while (end < rest->length && rest->data[end] != '/') {
        end++;
    }
    const span segment = {rest->data + 1, end - 1};
    *rest = span_after(*rest, end);
    return segment;
}

/* Without the port and a final dot. Letter case is left for the caller to ignore. */
span host_name_of(span host);
