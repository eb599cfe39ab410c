#include "http/h1_scan.h"

enum scan_result head_scan_continue(struct head_scan *scan, span bytes, size_t most_bytes,
                                    size_t most_lines) {
    const size_t visible = bytes.length < most_bytes ? bytes.length : most_bytes;
    while (scan->length < visible) {
        const char *line = bytes.data + scan->length;
        const char *line_feed = memchr(line, '\n', visible - scan->length);
        if (line_feed == NULL) {
            break;
        }
        if (line_feed == line || line_feed[-1] != '\r') {
            return SCAN_BARE_LINE_FEED;
        }
        scan->length = (uint32_t)(line_feed + 1 - bytes.data);
        if (line_feed == line + 1) {
            return SCAN_COMPLETE;
        }
        if (++scan->lines > most_lines) {
            return SCAN_TOO_LARGE;
        }
    }
    return bytes.length >= most_bytes ? SCAN_TOO_LARGE : SCAN_INCOMPLETE;
}
