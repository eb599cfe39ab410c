/* A replay that goes on to propose numbers for each limit. */
#pragma once

#include "replay/replay.h"
#include "replay/tune/advice.h"
#include "replay/tune/backoff.h"
#include "replay/words.h"

struct limit_tuning {
    const struct policy_limit *limit;
    size_t rule_count;      /* its own, then its plans */
    struct demand *demands; /* one for each rule */
    struct advice *advice;  /* likewise; NULL if the log lacks what the limit counts */
    struct backoff backoff;
};

struct tuning {
    struct replay replay; /* the caller readies it as for replay_run */
    uint32_t share_ppm;
    struct limit_tuning *limits;
};

/* False after it has reported a bad file. Either way, end with tuning_release. */
MUST_USE bool tuning_run(struct tuning *tuning);

void tuning_release(struct tuning *tuning);

void tuning_print_text(FILE *output, const struct tuning *tuning);
void tuning_print_json(FILE *output, const struct tuning *tuning);

/* The proposals as a `limits` section. False if there are none, and then it prints nothing. */
bool tuning_print_yaml(FILE *output, const struct tuning *tuning);

/* A key of the limit by its number. */
struct words tuning_key_words(const struct tuning *tuning, const struct policy_limit *limit,
                              uint32_t key);

/* Why there is no proposal. `advice` is NULL or has too little evidence. */
struct words shortfall_words(const struct advice *advice);
