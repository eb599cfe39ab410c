/* traffic LINES CLIENTS PER_SECOND: writes a made-up access log in the combined format. A few
 * clients send much and most send little, and one line in twenty is out of order. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"

enum { START_S = 1800000000, DISORDER_S = 3 };

static const char *const requests[] = {"GET /api/v1/items/", "GET /api/v1/search?q=", "GET /users/",
                                       "POST /api/v1/orders/", "GET /static/app.js?v="};
static const char *const agents[] = {
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) "
    "Chrome/126.0.0.0 Safari/537.36",
    "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0", "okhttp/4.12.0",
    "curl/8.5.0"};

static uint64_t below(uint64_t bound) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 32) % bound;
}

static void write_line(uint64_t client, const char *stamp) {
    char buffer[512];
    struct text line = text_over(buffer, sizeof buffer);
    const uint32_t address = (uint32_t)client * 2654435761U;
    for (int shift = 24; shift >= 0; shift -= 8) {
        text_add_decimal(&line, address >> shift & 0xff);
        text_add_char(&line, shift > 0 ? '.' : ' ');
    }
    text_add(&line, span_of(stamp));
    text_add(&line, span_of(requests[below(COUNT_OF(requests))]));
    text_add_decimal(&line, below(100000));
    text_add(&line, SPAN(" HTTP/1.1\" 200 "));
    text_add_decimal(&line, below(20000));
    text_add(&line, client % 4 < 2 ? SPAN(" \"https://www.example.com/\" \"") : SPAN(" \"-\" \""));
    text_add(&line, span_of(agents[client % COUNT_OF(agents)]));
    text_add(&line, SPAN("\"\n"));
    fwrite_unlocked(line.data, 1, line.length, stdout);
}

int main(int argc, char **argv) {
    uint64_t lines = 0;
    uint64_t clients = 0;
    uint64_t per_second = 0;
    if (argc != 4 || !span_to_u64(span_of(argv[1]), &lines) ||
        !span_to_u64(span_of(argv[2]), &clients) || !span_to_u64(span_of(argv[3]), &per_second) ||
        clients == 0 || per_second == 0) {
        fputs("Usage: traffic LINES CLIENTS PER_SECOND\n", stderr);
        return 2;
    }
    char stamps[DISORDER_S + 1][64];
    for (uint64_t i = 0; i < lines; i++) {
        for (int behind = 0; i % per_second == 0 && behind <= DISORDER_S; behind++) {
            const time_t second = START_S + (time_t)(i / per_second) - behind;
            struct tm fields;
            strftime(stamps[behind], sizeof stamps[behind], "- - [%d/%b/%Y:%H:%M:%S +0000] \"",
                     gmtime_r(&second, &fields));
        }
        const uint64_t client = below(10) == 0 ? below(1 + below(10)) : below(1 + below(clients));
        write_line(client, stamps[below(20) == 0 ? 1 + below(DISORDER_S) : 0]);
    }
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
