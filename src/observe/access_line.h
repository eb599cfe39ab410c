/* One request as a line of the access log. Whatever a client sent stays text inside that line. */
#pragma once

#include "base/text.h"

enum {
    /* Longer values are cut, so that no line is longer than ACCESS_LINE_MAX. */
    ACCESS_VALUE_MAX = 2048,
    ACCESS_LINE_MAX = 22 * 6 * ACCESS_VALUE_MAX,
    ACCESS_PARTS_MAX = 16,
    ACCESS_LABEL_MAX = ACCESS_VALUE_MAX / 8,
};

enum access_format { ACCESS_JSON, ACCESS_COMBINED };

#define ACCESS_RETRY_NEVER INT64_MAX

/* Numbers that a replay needs, each under the label of a part of the request or a limit's name. */
struct access_parts {
    size_t count;
    struct {
        span label;
        uint64_t number;
    } items[ACCESS_PARTS_MAX];
};

/* Does nothing if the label is there already, or there is no room. */
void access_parts_add(struct access_parts *parts, span label, uint64_t number);

/* Empty spans are left out. */
struct access_entry {
    int64_t arrival_wall_ns;
    int64_t duration_ns;
    span ip;
    span method;
    span host;
    span target; /* its query is never written */
    span version;
    unsigned status;
    uint64_t body_bytes;
    span route;
    span outcome;
    span request_id;
    span limit;
    int64_t retry_after_ns; /* 0 leaves it out */
    int64_t delay_ns;       /* likewise */
    span shadow;            /* a shadow limit that would have refused */
    span user;
    span tenant;
    span api_key;
    span plan;
    span error;
    const struct access_parts *keys;    /* hashes; or NULL */
    const struct access_parts *costs;   /* or NULL */
    const struct access_parts *settled; /* by limit; or NULL */
    bool refunded;
    span referer; /* these two are for the combined format */
    span user_agent;
};

/* One thread's; it remembers the text of the latest second. Zero it but for the format. */
struct access_writer {
    enum access_format format;
    int64_t second;
    size_t stamp_length;
    char stamp[sizeof "[10/Oct/2000:13:55:36 +0000]"];
};

void access_line_write(struct access_writer *writer, const struct access_entry *entry,
                       struct text *line);
