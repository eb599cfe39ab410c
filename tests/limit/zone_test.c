#include "limit/rig.h"

#include <stdio.h>
#include <stdlib.h>

#include "limit/calendar.h"

static struct zone *load(const char *name) {
    struct error error;
    struct zone *zone = zone_load(span_of(name), &error);
    if (zone == NULL) {
        fail_msg("%s", error.message);
    }
    return zone;
}

static int64_t unix_s(const char *text, const char *format) {
    struct tm parts = {0};
    assert_non_null(strptime(text, format, &parts));
    return timegm(&parts);
}

/* zdump lists the second before each change and the second of it. */
static void offsets_are_zdumps(void **state) {
    (void)state;
    const char *const names[] = {"America/Nuuk",        "Europe/Dublin",     "America/New_York",
                                 "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia",
                                 "America/Santiago",    "Asia/Gaza",         "Asia/Seoul",
                                 "Pacific/Chatham"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        char line[256];
        snprintf(line, sizeof line, "zdump -V -c 1900,2120 %s", names[i]);
        FILE *dump = popen(line, "r"); /* NOLINT(cert-env33-c): the command is our own. */
        struct zone *zone = load(names[i]);
        int lines = 0;
        for (; fgets(line, sizeof line, dump) != NULL; lines++) {
            const int64_t time_s = unix_s(line + strlen(names[i]), " %a %b %d %T %Y");
            assert_int_equal(zone_offset_s(zone, time_s), strtol(strrchr(line, '=') + 1, NULL, 10));
            assert_true(lines % 2 == 1 || zone_next_change_s(zone, time_s) == time_s + 1);
        }
        assert_int_equal(pclose(dump), 0);
        assert_true(lines > 10);
        zone_free(zone);
    }
}

static void quotas_reset_by_the_calendar(void **state) {
    (void)state;
    const char *const cases[][4] = {
        {"100/month", "UTC", "2027-02-10 12:00", "2027-03-01 00:00"},
        {"100/month", "utc", "2028-02-29 23:59", "2028-03-01 00:00"},
        {"100/month", "Asia/Tokyo", "2027-12-10 00:00", "2027-12-31 15:00"},
        {"100/week", "asia/seoul", "2027-01-10 15:00", "2027-01-17 15:00"},
        {"100/day", "America/New_York", "2027-03-14 05:00", "2027-03-15 04:00"},
        {"100/day", "America/New_York", "2027-11-07 04:00", "2027-11-08 05:00"},
        {"100/day", "America/New_York", "2090-03-12 05:00", "2090-03-13 04:00"},
        /* Midnight is skipped in spring, and in autumn the clocks go back as they reach it. */
        {"100/day", "America/Santiago", "2027-09-04 12:00", "2027-09-05 04:00"},
        {"100/day", "America/Santiago", "2027-04-03 12:00", "2027-04-04 04:00"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct zone *zone = load(cases[i][1]);
        struct rule_settings settings = settings_of(ALGORITHM_DEFAULT, cases[i][0], -1);
        settings.zone = zone;
        const struct rig rig = rig_sized(rule_from(settings), TABLE_MIN_MEMORY);
        const int64_t end_s = unix_s(cases[i][3], "%F %R");
        const struct instant start = at_us((unix_s(cases[i][2], "%F %R") - EPOCH_S) * SECOND_US);
        assert_int_equal(take(&rig, 1, 100, start).reset_unix_s, end_s);
        assert_false(take(&rig, 1, 1, at_us((end_s - EPOCH_S) * SECOND_US - 1)).allowed);
        assert_true(take(&rig, 1, 100, at_us((end_s - EPOCH_S) * SECOND_US)).allowed);
        table_free(rig.table);
        zone_free(zone);
    }
}

static void an_unknown_zone_is_an_error(void **state) {
    (void)state;
    const char *const names[] = {
        "",      "Mars/Olympus", "Asia", "Asia/Seoul/x", "../zoneinfo/Asia/Seoul", "/Asia/Seoul",
        "+09:00"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct error error;
        assert_null(zone_load(span_of(names[i]), &error));
        assert_non_null(strstr(error.message, "is not a time zone"));
    }
}

static void a_cut_file_is_an_error(void **state) {
    (void)state;
    static char bytes[8192];
    FILE *file = fopen("/usr/share/zoneinfo/Europe/Dublin", "re");
    assert_non_null(file);
    const size_t length = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    for (size_t cut = 0; cut <= length; cut++) {
        struct error error;
        struct zone *zone = zone_parse((span){bytes, cut}, &error);
        assert_int_equal(zone != NULL, cut == length);
        zone_free(zone);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_are_zdumps),
        cmocka_unit_test(quotas_reset_by_the_calendar),
        cmocka_unit_test(an_unknown_zone_is_an_error),
        cmocka_unit_test(a_cut_file_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
