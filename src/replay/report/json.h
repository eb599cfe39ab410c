/* What the JSON of `replay` and of `tune` share. Each function returns a new reference. */
#pragma once

#include <jansson.h>

#include "replay/caveats.h"

static inline json_t *json_count(uint64_t count) {
    return json_integer((json_int_t)count);
}

/* RFC 3339, to the second. */
json_t *json_time(int64_t time_us);

/* What was read: `requests`, `unreadable`, `late` and so on. */
json_t *survey_to_json(const struct log_survey *survey);

json_t *caveats_to_json(const struct caveats *caveats);

/* Takes over the reference. */
void print_json(FILE *output, json_t *document);
