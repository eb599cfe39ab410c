/* What a log cannot tell of a policy, in sentences. */
#pragma once

#include "replay/log/feed.h"
#include "replay/tally.h"

enum { CAVEAT_MAX = 640 };

/* How far a limit's figures can be believed, from best to worst. */
enum certainty {
    CERTAIN,
    ROUGH,      /* the times are too coarse, or some requests lack something */
    STAND_IN,   /* addresses were counted, because the log lacks what the limit counts by */
    UNKNOWABLE, /* no figure is shown */
};

struct caveat {
    const struct policy_limit *limit; /* or NULL */
    char text[CAVEAT_MAX];
};

struct caveats {
    struct caveat *items;
    size_t count;
    size_t capacity;
    enum certainty *limits; /* one for each */
    enum certainty overall; /* the worst among the limits that are enforced */
};

/* The tally is closed. */
struct caveats caveats_find(const struct tally *tally, const struct log_survey *survey);
void caveats_free(struct caveats *caveats);

/* "exact", "rough", "by address" or "unknown". */
const char *certainty_word(enum certainty certainty);
