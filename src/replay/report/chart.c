#include "replay/report/chart.h"

#include "limit/rate.h"
#include "replay/report/markup.h"
#include "replay/words.h"

enum { TICKS_MAX = 8 };

static uint64_t height_of(const struct counts *step, enum chart_kind kind) {
    return kind == CHART_TRAFFIC ? step->requests : step->refused + step->delayed;
}

/* A round number whose half is whole. */
static uint64_t top_of_scale(const struct series *series, enum chart_kind kind) {
    static const uint64_t round_numbers[] = {2, 4, 6, 8, 10, 12, 16};
    uint64_t most = 0;
    for (size_t i = 0; i < series->count; i++) {
        const uint64_t height = height_of(&series->steps[i], kind);
        most = height > most ? height : most;
    }
    for (uint64_t scale = 1;; scale *= 10) {
        for (size_t i = 0; i < COUNT_OF(round_numbers); i++) {
            if (round_numbers[i] * scale >= most) {
                return round_numbers[i] * scale;
            }
        }
    }
}

static struct words short_number(uint64_t number) {
    return number >= 1000000 ? words_printf("%gM", (double)number / 1e6)
           : number >= 10000 ? words_printf("%gk", (double)number / 1e3)
                             : grouped(number);
}

static void write_scale(FILE *output, uint64_t top) {
    for (unsigned half = 0; half <= 2; half++) {
        const unsigned y = 100 - 50 * half;
        fprintf(output,
                "<line x2=\"100%%\" y1=\"%u%%\" y2=\"%u%%\"/>"
                "<text class=\"y\" x=\"-8\" y=\"%u%%\">%s</text>",
                y, y, y, short_number(top / 2 * half).text);
    }
}

static int64_t tick_distance_us(int64_t length_us) {
    static const int64_t round_seconds[] = {1,   2,   5,    10,   15,   30,    60,    120,  300,
                                            600, 900, 1800, 3600, 7200, 10800, 21600, 43200};
    for (size_t i = 0; i < COUNT_OF(round_seconds); i++) {
        if (round_seconds[i] * SECOND_US * TICKS_MAX >= length_us) {
            return round_seconds[i] * SECOND_US;
        }
    }
    return (length_us / TICKS_MAX / DAY_US + 1) * DAY_US;
}

static void write_ticks(FILE *output, const struct series *series) {
    const int64_t length_us = series->end_us - series->start_us;
    const int64_t distance_us = tick_distance_us(length_us);
    for (int64_t tick = (series->start_us + distance_us - 1) / distance_us;
         tick * distance_us < series->end_us; tick++) {
        const int64_t time_us = tick * distance_us;
        const double x = 100 * (double)(time_us - series->start_us) / (double)length_us;
        const char *format = distance_us < 60 * SECOND_US ? "%H:%M:%S"
                             : time_us % DAY_US == 0      ? "%b %d"
                                                          : "%H:%M";
        if (x < 97) {
            fprintf(output, "<text class=\"x%s\" x=\"%.2f%%\" y=\"100%%\" dy=\"18\">%s</text>",
                    tick % 2 == 0 ? "" : " odd", x, time_words(time_us, format).text);
        }
    }
}

static void write_bar(FILE *output, const struct series *series, size_t index, uint64_t top,
                      const char *fate, uint64_t height) {
    const double width = 100 / (double)series->count;
    const double share = 100 * (double)height / (double)top;
    const double visible = share < 1 ? 1 : share;
    if (height > 0) {
        fprintf(output,
                "<rect class=\"%s\" x=\"%.2f%%\" y=\"%.1f%%\" width=\"%.2f%%\" height=\"%.1f%%\"/>",
                fate, ((double)index + 0.1) * width, 100 - visible, 0.8 * width, visible);
    }
}

void chart_write(FILE *output, const struct series *series, enum chart_kind kind) {
    const uint64_t top = top_of_scale(series, kind);
    MARKUP(output,
           "<figure><figcaption>$ per $</figcaption><div class=\"plot$\"><svg role=\"img\" "
           "aria-label=\"A bar chart over time\">",
           kind == CHART_TRAFFIC ? "Requests" : "Requests touched",
           duration_words(series->width_us).text, kind == CHART_TRAFFIC ? " tall" : "");
    write_scale(output, top);
    write_ticks(output, series);
    for (size_t i = 0; i < series->count; i++) {
        const struct counts *step = &series->steps[i];
        if (height_of(step, kind) == 0) {
            continue;
        }
        MARKUP(output, "<g><title>$: $, $ refused, $ delayed</title>",
               time_words(series_step_start_us(series, i), DATE_AND_TIME).text,
               counted(step->requests, "request").text, grouped(step->refused).text,
               grouped(step->delayed).text);
        /* Each is drawn over the one before. */
        write_bar(output, series, i, top, "passed", kind == CHART_TRAFFIC ? step->requests : 0);
        write_bar(output, series, i, top, "delayed",
                  step->delayed > 0 ? step->refused + step->delayed : 0);
        write_bar(output, series, i, top, "refused", step->refused);
        fputs("</g>", output);
    }
    fputs("</svg></div></figure>\n", output);
}
