/* What the requests under one rule say about its numbers. */
#pragma once

#include "replay/ranking.h"
#include "replay/tune/demand.h"

enum { TUNE_REQUESTS_MIN = 100 };

enum evidence { EVIDENCE_ENOUGH, TOO_FEW_REQUESTS, TOO_SHORT, RULE_IS_A_BAN };

/* What a rule, on its own, does with the requests. */
struct effect {
    uint64_t refused;
    size_t ordinary_touched; /* keys */
    size_t held_out_touched; /* of those, in the part that is held out */
    size_t outliers_touched;
};

/* An outlier, or a key that the present rule refuses. */
struct misfit {
    uint32_t key;
    bool is_outlier;
    uint64_t requests;
    uint64_t refused_now;
    uint64_t refused_by_proposal;
    struct rule fitting; /* the tightest that refuses it nothing */
};

struct advice {
    const struct demand *demand;
    enum evidence evidence; /* the rest is set only if it is enough */
    int64_t horizon_us;     /* a rule is the tighter, the less it admits in this time */
    int64_t split_us;
    size_t ordinary_keys;
    size_t held_out_keys; /* ordinary ones */
    size_t outliers;

    struct effect present;
    uint64_t capacity_needed; /* at the present rate */
    bool hurts;
    bool is_loose;

    struct rule fitted; /* to the first part alone */
    struct effect check;
    bool check_passed;
    struct rule proposal; /* the same if it leaves the share untouched; else fitted to everything */
    bool widened;
    struct effect proposed;

    struct misfit misfits[2 * RANKED_MAX]; /* the outliers first */
    size_t misfit_count;
};

/* `share_ppm` of the ordinary keys are to be left untouched. */
void advise(struct demand *demand, uint32_t share_ppm, struct advice *advice);
