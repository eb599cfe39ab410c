/* One worker's request ids: unique across workers, instances and restarts, and not secret. */
#pragma once

#include "base/siphash.h"
#include "base/text.h"

enum { REQUEST_ID_LENGTH = 32 };

struct request_ids {
    uint64_t sequence;
    char prefix[REQUEST_ID_LENGTH / 2];
};

/* Fails with errno set. */
MUST_USE bool request_ids_init(struct request_ids *ids);

span request_ids_next(struct request_ids *ids, char buffer[static REQUEST_ID_LENGTH]);
