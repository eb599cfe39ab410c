/* Usage: picture > docs/images/algorithms.svg
 *
 * Sends the same bursty traffic through the five rate algorithms and draws what each lets out. */
#include <stdio.h>
#include <stdlib.h>

#include <headgate.h>

#include "base/macros.h"

enum {
    SECONDS = 50,
    WINDOW_S = 10,
    LEFT = 150,
    SECOND_WIDTH = 14,
    ROW_HEIGHT = 92,
    TOP = 40,
    STEP = 6
};
enum { WIDTH = LEFT + SECONDS * SECOND_WIDTH + 20, HEIGHT = TOP + 5 * ROW_HEIGHT + 36 };

/* A burst on each side of a window's edge, a trickle within the rate, and a steady excess. */
static const struct {
    int start_ms, count, gap_ms;
} traffic[] = {{9000, 8, 50}, {10200, 8, 50}, {20000, 4, 2500}, {33000, 17, 500}};

static const struct {
    const char *name;
    hg_limit limit;
} rows[] = {
    {"token_bucket", {.algorithm = HG_TOKEN_BUCKET}},
    {"leaky_bucket", {.algorithm = HG_LEAKY_BUCKET, .queue = 4}},
    {"fixed_window", {.algorithm = HG_FIXED_WINDOW}},
    {"sliding_log", {.algorithm = HG_SLIDING_LOG}},
    {"sliding_window", {.algorithm = HG_SLIDING_WINDOW}},
};

static int64_t read_clock(void *context) {
    return *(const int64_t *)context;
}

/* Requests of one second are stacked: those let out above the line, those refused below it. */
static void draw_stacks(const int *counts, int line_y, int direction, const char *colour) {
    printf("<path fill=\"%s\" d=\"", colour);
    for (int second = 0; second < SECONDS; second++) {
        for (int i = 0; i < counts[second]; i++) {
            printf("M%d %dh10v%dh-10z", LEFT + second * SECOND_WIDTH + 2,
                   line_y + direction * (2 + i * STEP), direction * (STEP - 1));
        }
    }
    printf("\"/>\n");
}

static void draw_row(size_t row) {
    int64_t now_ns = 0;
    hg_limit limit = rows[row].limit;
    limit.rate = "5/10s";
    limit.clock = read_clock;
    limit.clock_context = &now_ns;
    hg_limiter *limiter = hg_limiter_new(&limit, NULL);
    INVARIANT(limiter != NULL);
    int let_out[SECONDS] = {0};
    int refused[SECONDS] = {0};
    int passed = 0;
    for (size_t burst = 0; burst < COUNT_OF(traffic); burst++) {
        for (int i = 0; i < traffic[burst].count; i++) {
            now_ns = (traffic[burst].start_ms + i * traffic[burst].gap_ms) * HG_MILLISECOND;
            const hg_decision decision = hg_take(limiter, "", 0, 1);
            (decision.allowed ? let_out : refused)[(now_ns + decision.delay_ns) / HG_SECOND]++;
            passed += decision.allowed;
        }
    }
    hg_limiter_free(limiter);

    const int line_y = TOP + (int)row * ROW_HEIGHT + 36;
    printf("<text x=\"12\" y=\"%d\" font-weight=\"bold\">%s</text>\n", line_y, rows[row].name);
    printf("<text x=\"12\" y=\"%d\">%d pass</text>\n", line_y + 18, passed);
    printf("<path stroke=\"#57606a\" d=\"M%d %dh%d\"/>\n", LEFT, line_y, SECONDS * SECOND_WIDTH);
    draw_stacks(let_out, line_y, -1, "#0969da");
    draw_stacks(refused, line_y, 1, "#f0a868");
}

int main(void) {
    printf("<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" fill=\"#24292f\" "
           "font-family=\"sans-serif\" font-size=\"14\">\n"
           "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
           "<text x=\"%d\" y=\"22\">The same traffic at 5/10s: <tspan fill=\"#0969da\">sent on"
           "</tspan> above each line, <tspan fill=\"#bc4c00\">refused</tspan> below it</text>\n",
           WIDTH, HEIGHT, LEFT);
    for (int second = 0; second <= SECONDS; second += WINDOW_S) {
        const int x = LEFT + second * SECOND_WIDTH;
        printf("<path stroke=\"#d0d7de\" d=\"M%d %dV%d\"/>\n", x, TOP, HEIGHT - 30);
        printf("<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%d s</text>\n", x, HEIGHT - 12,
               second);
    }
    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        draw_row(row);
    }
    printf("</svg>\n");
    return 0;
}
