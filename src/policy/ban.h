/* A limit's `ban`: it bans a key that it has refused too often. */
#pragma once

#include "limit/rule.h"
#include "policy/reader.h"

struct policy_ban {
    int64_t duration_ns; /* 0 when the limit bans nobody */
    struct rule after;   /* a sliding_log of refusals; the one that fills it brings the ban */
};

setting_reader read_ban; /* struct policy_ban */
