#include "replay/series.h"

#include "limit/rate.h"
#include "replay/memory.h"

/* Each is a multiple of the one before, so steps merge whole. */
static int64_t wider_us(int64_t width_us) {
    static const int64_t round_seconds[] = {5,    10,   30,    60,    300,  600,
                                            1800, 3600, 10800, 21600, 86400};
    for (size_t i = 0; i < COUNT_OF(round_seconds); i++) {
        if (round_seconds[i] * SECOND_US > width_us) {
            return round_seconds[i] * SECOND_US;
        }
    }
    return 2 * width_us;
}

static void widen(struct series *series) {
    struct series wider = {.steps = zeroed_array(SERIES_STEPS_MAX, sizeof *series->steps),
                           .width_us = wider_us(series->width_us)};
    wider.start_us = series->start_us - series->start_us % wider.width_us;
    for (size_t i = 0; i < SERIES_STEPS_MAX; i++) {
        struct counts *merged =
            &wider.steps[(series_step_start_us(series, i) - wider.start_us) / wider.width_us];
        merged->requests += series->steps[i].requests;
        merged->refused += series->steps[i].refused;
        merged->delayed += series->steps[i].delayed;
    }
    free(series->steps);
    *series = wider;
}

void series_extend(struct series *series, int64_t origin_us, int64_t time_us) {
    if (series->steps == NULL) {
        series->steps = zeroed_array(SERIES_STEPS_MAX, sizeof *series->steps);
        series->width_us = SECOND_US;
        series->start_us = origin_us - origin_us % SECOND_US;
    }
    while (time_us >= series_step_start_us(series, SERIES_STEPS_MAX)) {
        widen(series);
    }
    series->count = (size_t)((time_us - series->start_us) / series->width_us) + 1;
    series->end_us = series_step_start_us(series, series->count);
}

size_t series_worst_step(const struct series *series) {
    size_t worst = 0;
    for (size_t i = 1; i < series->count; i++) {
        const struct counts *step = &series->steps[i];
        const struct counts *other = &series->steps[worst];
        if (step->refused != other->refused ? step->refused > other->refused
                                            : step->delayed > other->delayed) {
            worst = i;
        }
    }
    return worst;
}

void series_free(struct series *series) {
    free(series->steps);
}
