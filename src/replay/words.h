/* Numbers, times and names as a report shows them. A result lasts to the end of its statement. */
#pragma once

#include "base/span.h"

enum { WORDS_MAX = 256 };

struct words {
    char text[WORDS_MAX];
};

PRINTF_LIKE(1) struct words words_printf(const char *format, ...);

/* Text from outside as UTF-8 that can move no cursor and reorder no line: other bytes become \xHH.
 * What does not fit is cut. */
struct words shown(span text);

/* 1,234,567 */
struct words grouped(uint64_t number);

/* "1 request" or "2 requests". */
struct words counted(uint64_t number, const char *noun);

/* With about three digits, and never rounded to 0% or 100%. */
struct words percent(uint64_t part, uint64_t whole);

/* "340 ms", "2.5 s" or "2 h 36 min". */
struct words duration_words(int64_t duration_us);

/* In UTC, by a format of strftime. */
struct words time_words(int64_t time_us, const char *format);

#define DATE_AND_TIME "%Y-%m-%d %H:%M:%S"
#define RFC_3339 "%Y-%m-%dT%H:%M:%SZ"
