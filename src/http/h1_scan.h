/* Finding the end of an HTTP/1 head or trailer section as its bytes arrive. Each is read once. */
#pragma once

#include "base/span.h"

/* Zero it before each head. */
struct head_scan {
    uint32_t length; /* of the whole lines so far; at the end, with the empty one */
    uint32_t lines;  /* without the empty one */
};

enum scan_result { SCAN_INCOMPLETE, SCAN_COMPLETE, SCAN_BARE_LINE_FEED, SCAN_TOO_LARGE };

/* `bytes` always starts at the head's first byte. */
enum scan_result head_scan_continue(struct head_scan *scan, span bytes, size_t most_bytes,
                                    size_t most_lines);
