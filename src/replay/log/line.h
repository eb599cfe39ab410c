/* Reading one line of a log, in whichever format it is. */
#pragma once

#include "base/name_index.h"
#include "replay/log/entry.h"

/* What the policies can make use of. The rest of a line is not kept. */
struct log_wants {
    struct name_index headers;
    bool query;
};

/* Zero it but for `wants`, and end with line_reader_release. */
struct line_reader {
    const struct log_wants *wants;
    struct log_entry entry; /* it points into the line and into this reader */
    bool saw_zoneless_time;

    struct arena arena; /* for text that had escapes */
    struct field fields[ENTRY_LIST_COUNT][ENTRY_LIST_MAX];
    char stamp_text[40]; /* neighbouring lines mostly share it */
    size_t stamp_length;
    int64_t stamp_us;
    bool stamp_is_whole;
};

/* Fills in the entry, but for its file and line. Returns NULL, or why the line is unreadable. */
const char *line_read(struct line_reader *reader, span line);

void line_reader_release(struct line_reader *reader);
