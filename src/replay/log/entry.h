/* One request, as far as a line of a log tells of it. */
#pragma once

#include "base/address.h"
#include "base/field.h"

enum log_format {
    FORMAT_HEADGATE,
    FORMAT_COMMON,
    FORMAT_COMBINED,
    FORMAT_HAPROXY,
    FORMAT_ALB,
    FORMAT_CADDY,
    FORMAT_COUNT,
};

enum entry_text {
    ENTRY_CLIENT_NAME, /* in place of the address */
    ENTRY_METHOD,
    ENTRY_TARGET,
    ENTRY_HOST,
    ENTRY_USER,
    ENTRY_TENANT,
    ENTRY_API_KEY,
    ENTRY_PLAN,
    ENTRY_LIMIT, /* that the response described */
    ENTRY_TEXT_COUNT,
};

enum entry_list { ENTRY_HEADERS, ENTRY_KEYS, ENTRY_COSTS, ENTRY_SETTLED, ENTRY_LIST_COUNT };

enum { ENTRY_LIST_MAX = 64, UNKNOWN_US = -1 };

struct entry_facts {
    int64_t time_us;     /* of arrival, since the Unix epoch */
    int64_t duration_us; /* without any time that it was held; or UNKNOWN_US */
    uint64_t line;       /* from 1 */
    struct address address;
    uint32_t file;
    uint32_t retry_after_ms; /* as the client was told; 0 if unknown */
    uint16_t status;         /* 0 if no server is known to have answered */
    uint8_t format;
    bool whole_second : 1; /* the time has no fraction */
    bool late : 1;         /* and its time has been moved up */
    bool refused : 1;      /* by whatever limiter ran then */
    bool refunded : 1;
    bool login_failed : 1;
    bool faulty : 1;    /* turned away for a reason that no limit changes */
    bool preflight : 1; /* or likely to be one, where the log has no headers to tell by */
};

struct log_entry {
    struct entry_facts facts;
    span texts[ENTRY_TEXT_COUNT];
    struct fields lists[ENTRY_LIST_COUNT];
};

const char *log_format_name(enum log_format format);
