/* Any bytes that read as a zone give every window an end in the future. */
#include "limit/calendar.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct error error;
    struct zone *zone = zone_parse((span){(const char *)data, size}, &error);
    for (int64_t day = -400; zone != NULL && day < 40000; day += 9973) {
        for (enum calendar_unit unit = CALENDAR_DAY; unit <= CALENDAR_MONTH; unit++) {
            const struct rule rule = {.terms.calendar = unit, .zone = zone};
            INVARIANT(calendar_next_edge_us(&rule, day * DAY_US) > day * DAY_US);
        }
    }
    zone_free(zone);
    return 0;
}
