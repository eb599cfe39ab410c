/* Lines on their way to a file or pipe. A thread of its own does the writing, so a full disk or a
 * stalled reader costs lines, which are counted, and never a request's time. */
#pragma once

#include "base/span.h"

struct sink;

/* Takes over `descriptor`. Up to twice `queue_size` bytes wait. Returns NULL with errno set. */
struct sink *sink_new(int descriptor, size_t queue_size);

/* From any thread. `lines` is whole lines, which are queued together or dropped together. */
void sink_add(struct sink *sink, span lines);

/* Takes over `descriptor`, which gets the lines that the writer has not begun on. */
void sink_redirect(struct sink *sink, int descriptor);

struct sink_losses {
    uint64_t lines;
    int error; /* of the latest failed write; 0 if the reader was only too slow */
};

struct sink_losses sink_losses(struct sink *sink);

/* Gives the writer a short while to finish, and returns all that was ever lost. */
struct sink_losses sink_free(struct sink *sink);
