/* A progress bar on standard error. It appears only if the work takes a moment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    bool enabled;
    bool total_unknown;
    bool visible;
    uint64_t total_bytes;
    uint64_t done_bytes;
    int64_t due_ns;
};

void progress_advance(struct progress *progress, uint64_t bytes, uint64_t requests);

/* Wipes the bar. */
void progress_end(struct progress *progress);
