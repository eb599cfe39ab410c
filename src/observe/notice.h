/* Messages for the operator, on standard error. */
#pragma once

#include <stdio.h>

#include "base/span.h"

/* Between these two, notices go through a queue and never block. Call both while no other thread
 * can give notice. */
void notices_start(void);
void notices_stop(void);

/* One line, from any thread. Control characters in it are shown as '?'. */
PRINTF_LIKE(1) void notice(const char *format, ...);

/* For functions that write their faults to a FILE. */
struct notice_stream {
    FILE *file; /* standard error itself, if memory has run out */
    char *text;
    size_t length;
};

void notice_stream_open(struct notice_stream *stream);

/* Gives notice of each line written, and returns them all, which last until the close. */
span notice_stream_give(struct notice_stream *stream);

void notice_stream_close(struct notice_stream *stream);
