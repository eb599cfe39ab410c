/* The `cors` section. */
#pragma once

#include "policy/reader.h"

struct policy_cors {
    bool enabled;
    bool any_origin;
    struct name_index origins; /* as written, wildcards too */
    bool credentials;
    int64_t max_age_ns;
};

bool cors_allows(const struct policy_cors *cors, span origin);

setting_reader read_cors; /* struct policy_cors */
