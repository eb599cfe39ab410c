/* A limit's `refund` and `settle`: what the response changes about the charge. */
#pragma once

#include "policy/reader.h"

enum { STATUS_END = 600 };

/* NULL is the empty set. */
struct status_set {
    bool has[STATUS_END];
};

static inline bool status_set_has(const struct status_set *set, unsigned status) {
    return set != NULL && status < STATUS_END && set->has[status];
}

enum cost_source { SETTLES_NEVER, SETTLES_BY_HEADER, SETTLES_BY_JSON };

struct policy_settle {
    enum cost_source source;
    span name; /* a header's, or a dotted path */
};

setting_reader read_refund; /* const struct status_set * */
setting_reader read_settle; /* struct policy_settle */
