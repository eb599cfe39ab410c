/* How a decision is told to an HTTP client: the limit headers, and the body of a refusal. */
#pragma once

#include "base/field.h"
#include "base/text.h"
#include "limit/decide.h"

enum { ANNOUNCED_NAME_MAX = 64, ANNOUNCED_FIELDS_MAX = 6, ANNOUNCED_TEXT_MAX = 320 };

/* For Access-Control-Expose-Headers. */
#define ANNOUNCED_FIELD_NAMES                                                                      \
    "Retry-After, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset, RateLimit, "        \
    "RateLimit-Policy"

/* What is the same in every answer under one rule. A plain value. */
struct announcer {
    uint8_t quoted_name_length;
    uint8_t policy_length;
    uint8_t limit_length;
    char limit[DECIMAL_MAX_LENGTH];
    char policy[ANNOUNCED_NAME_MAX + 64]; /* starts with the quoted name */
};

/* From 1 to 64 printable ASCII characters, with no quote or backslash. */
bool announced_name_is_valid(span name);

/* The name is valid. */
void announcer_init(struct announcer *announcer, span name, const struct rule *rule);

/* Whether the headers describe `later` rather than `earlier`, which wins a tie. */
static inline bool outcome_outranks(const struct outcome *later, const struct outcome *earlier) {
    return later->allowed && earlier->allowed ? later->remaining < earlier->remaining
                                              : later->retry_after_ns > earlier->retry_after_ns;
}

/* Rounded up. The wait is not negative. */
static inline uint64_t seconds_to_wait(int64_t wait_ns) {
    return ((uint64_t)wait_ns + SECOND_NS - 1) / SECOND_NS;
}

/*
 * Appends the limit headers to `fields`, which has room for ANNOUNCED_FIELDS_MAX more. Returns the
 * JSON body of a refusal, or an empty span. The text lies in `buffer` and in the announcer.
 */
span announce(const struct announcer *announcer, const struct outcome *outcome,
              struct fields *fields, char buffer[static ANNOUNCED_TEXT_MAX]);
