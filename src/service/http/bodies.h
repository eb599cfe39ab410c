/* Reads the JSON bodies of /v1/check and /v1/settle. A null is a field left out; a field that is
 * unknown or repeated is an error. What is read lies in the body and in the arena. */
#pragma once

#include "service/errand.h"

struct check_body {
    bool wants_receipt;
    size_t count;
    struct question questions[DECISION_MAX_CHECKS];
};

MUST_USE bool check_body_read(span body, const struct policy *policy, struct arena *arena,
                              struct check_body *read, struct error *error);

/* Text that is no receipt gives an id that no worker has. */
MUST_USE bool settle_body_read(span body, struct arena *arena, struct wish *wish,
                               struct error *error);
