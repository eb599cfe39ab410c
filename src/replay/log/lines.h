/* The lines of a file, which may be compressed with gzip. */
#pragma once

#include "base/error.h"
#include "base/span.h"

enum { LOG_LINE_MAX = 1 << 20 };

struct lines {
    struct gzFile_s *file;
    char *buffer;
    size_t capacity;
    span unread;
    bool ended;
    bool skipping; /* the rest of a line that was too long */
    uint64_t number;
};

enum line_result { LINE_READ, LINE_TOO_LONG, LINES_ENDED, LINES_FAILED };

/* Takes over the descriptor. */
void lines_open(struct lines *lines, int descriptor);

/* The next line that is not blank, without a byte-order mark or spaces around it. It lasts until
 * the next call. */
enum line_result lines_next(struct lines *lines, span *line, struct error *error);

/* How far into the file as it is stored. */
uint64_t lines_offset(const struct lines *lines);

void lines_close(struct lines *lines);
