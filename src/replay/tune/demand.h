/* The requests that came under one rule. Tuning goes over them several times and a pipe can be read
 * only once, so they wait in a temporary file. */
#pragma once

#include "policy/limits.h"

struct sample {
    int64_t time_us;
    uint64_t cost;
    union {
        uint64_t final_cost; /* after a refund or a settlement, taken to follow at once */
        int64_t duration_us; /* for concurrency */
    };
    uint32_t key;  /* its number in the limit's roster */
    bool held_out; /* set on reading: it is in the part that nothing is fitted to */
};

/* Zero it but for the limit and the rule. */
struct demand {
    const struct policy_limit *limit;
    const struct policy_rule *rule;
    FILE *file;
    uint64_t count;
    size_t key_count; /* above every key's number */
    int64_t first_us;
    int64_t last_us;
    double total_cost;
    double second_cost; /* of the latest second */
    double busiest_second_cost;
    uint64_t read_count;
};

enum { FITTED_PERCENT = 70 };

void demand_add(struct demand *demand, struct sample sample);

/* The time from which requests are held out. */
int64_t demand_split_us(const struct demand *demand);

void demand_rewind(struct demand *demand);
MUST_USE bool demand_next(struct demand *demand, struct sample *sample);

void demand_free(struct demand *demand);

typedef void outcome_visitor(void *context, const struct sample *sample,
                             const struct outcome *outcome);

/* Runs the requests through the engine under this rule alone. */
void demand_rehearse(struct demand *demand, const struct rule *rule, outcome_visitor *visit,
                     void *context);
