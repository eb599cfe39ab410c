#include "replay/tune/ladder.h"

struct ladder ladder_build(void) {
    static const uint64_t tenths[] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80};
    static const int64_t periods_us[] = {DAY_US, 3600 * SECOND_US, 60 * SECOND_US, SECOND_US};
    struct ladder ladder;
    size_t unit = 0;
    size_t step = 0;
    uint64_t scale = 1;
    for (size_t count = 0; count < LADDER_RUNGS;) {
        const uint64_t amount = tenths[step] * scale;
        if (unit + 1 < COUNT_OF(periods_us) &&
            amount / 10 >= (uint64_t)(periods_us[unit] / periods_us[unit + 1])) {
            unit++;
            step = 0;
            scale = 1;
            continue;
        }
        if (amount % 10 == 0) {
            ladder.rungs[count++] = (struct rate){amount / 10, 1, periods_us[unit],
                                                  unit == 0 ? CALENDAR_DAY : CALENDAR_NONE};
        }
        step = (step + 1) % COUNT_OF(tenths);
        scale *= step == 0 ? 10 : 1;
    }
    return ladder;
}

size_t ladder_find(const struct ladder *ladder, double per_second) {
    size_t rung = 0;
    while (rung + 1 < LADDER_RUNGS && rate_per_second(ladder->rungs[rung]) < per_second) {
        rung++;
    }
    return rung;
}
