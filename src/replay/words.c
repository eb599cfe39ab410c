#include "replay/words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include "base/json_text.h"
#include "limit/rate.h"

struct words words_printf(const char *format, ...) {
    struct words words;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words.text, sizeof words.text, format, arguments);
    va_end(arguments);
    return words;
}

/* The length of the first character if it is harmless, or 0. */
static size_t harmless_length(span text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    if (bytes[0] < 0x80) {
        return bytes[0] >= ' ' && bytes[0] <= '~';
    }
    const size_t length = utf8_character_length(text);
    const bool is_control = length == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0;
    const bool directs_text = length == 3 && bytes[0] == 0xe2 &&
                              ((bytes[1] == 0x80 && bytes[2] >= 0x8b && bytes[2] <= 0x8f) ||
                               (bytes[1] == 0x80 && bytes[2] >= 0xa8 && bytes[2] <= 0xae) ||
                               (bytes[1] == 0x81 && bytes[2] >= 0xa0 && bytes[2] <= 0xaf));
    return is_control || directs_text ? 0 : length;
}

struct words shown(span text) {
    enum { ROOM = 160 };
    struct words words;
    struct text output = text_over(words.text, sizeof words.text);
    while (text.length > 0 && output.length < ROOM) {
        const size_t length = harmless_length(text);
        if (length > 0) {
            text_add(&output, span_first(text, length));
        } else {
            text_add(&output, SPAN("\\x"));
            text_add_hex(&output, (uint8_t)text.data[0], 2);
        }
        text = span_after(text, length > 0 ? length : 1);
    }
    text_add(&output, text.length > 0 ? SPAN("...") : SPAN(""));
    words.text[output.length] = '\0';
    return words;
}

struct words grouped(uint64_t number) {
    return number < 1000
               ? words_printf("%" PRIu64, number)
               : words_printf("%s,%03" PRIu64, grouped(number / 1000).text, number % 1000);
}

struct words counted(uint64_t number, const char *noun) {
    return words_printf("%s %s%s", grouped(number).text, noun, number == 1 ? "" : "s");
}

struct words percent(uint64_t part, uint64_t whole) {
    const double share = part == 0 ? 0 : 100.0 * (double)part / (double)whole;
    if (part == 0 || part == whole) {
        return words_printf("%.0f%%", share);
    }
    if (share < 0.01 || share > 99.99) {
        return words_printf("%s", share < 1 ? "<0.01%" : ">99.99%");
    }
    return words_printf("%.*f%%", share < 1 || share > 99 ? 2 : 1, share);
}

struct words duration_words(int64_t duration_us) {
    static const struct {
        const char *name;
        int64_t seconds;
    } units[] = {{"d", 86400}, {"h", 3600}, {"min", 60}, {"s", 1}};
    const int64_t seconds = duration_us / SECOND_US;
    if (seconds < 60) {
        return duration_us < SECOND_US - 500
                   ? words_printf("%.3g ms", (double)duration_us / 1e3)
                   : words_printf("%.3g s", (double)duration_us / (double)SECOND_US);
    }
    size_t unit = 0;
    while (unit + 2 < COUNT_OF(units) && seconds < units[unit].seconds) {
        unit++;
    }
    const int64_t large = seconds / units[unit].seconds;
    const int64_t small = seconds % units[unit].seconds / units[unit + 1].seconds;
    return small == 0 ? words_printf("%" PRId64 " %s", large, units[unit].name)
                      : words_printf("%" PRId64 " %s %" PRId64 " %s", large, units[unit].name,
                                     small, units[unit + 1].name);
}

struct words time_words(int64_t time_us, const char *format) {
    const time_t second = time_us / SECOND_US;
    struct tm fields;
    struct words words = {{0}};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    strftime(words.text, sizeof words.text, format, gmtime_r(&second, &fields));
#pragma GCC diagnostic pop
    return words;
}
