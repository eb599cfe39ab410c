#include "support/unit.h"

#include <jansson.h>

#include "base/clock.h"
#include "observe/access_line.h"

static char buffer[ACCESS_LINE_MAX];

static const struct access_entry refusal = {
    .arrival_wall_ns = 1800000000 * SECOND_NS + 7 * MICROSECOND_NS,
    .duration_ns = 1250 * MICROSECOND_NS,
    .ip = SPAN_INIT("192.0.2.1"),
    .method = SPAN_INIT("GET"),
    .target = SPAN_INIT("/a\"b?token=secret"),
    .version = SPAN_INIT("HTTP/1.1"),
    .status = 429,
    .body_bytes = 49,
    .route = SPAN_INIT("api"),
    .outcome = SPAN_INIT("limited"),
    .request_id = SPAN_INIT("7f"),
    .limit = SPAN_INIT("per-ip"),
    .retry_after_ns = 1,
    .user = SPAN_INIT("ann lee"),
    .referer = SPAN_INIT("https://example.com/?session=secret"),
    .user_agent = SPAN_INIT("curl\n8"),
};

static span line_of(enum access_format format, const struct access_entry *entry) {
    struct text line = text_over(buffer, sizeof buffer);
    access_line_write(&(struct access_writer){.format = format}, entry, &line);
    assert_false(line.overflowed);
    return text_span(&line);
}

static void both_formats_leave_queries_out(void **state) {
    (void)state;
    assert_span_equal(line_of(ACCESS_JSON, &refusal),
                      "{\"time\":\"2027-01-15T08:00:00.000007Z\",\"ip\":\"192.0.2.1\","
                      "\"method\":\"GET\",\"path\":\"/a\\\"b\",\"status\":429,\"bytes\":49,"
                      "\"route\":\"api\",\"outcome\":\"limited\",\"duration_ms\":1.250,"
                      "\"request_id\":\"7f\",\"limit\":\"per-ip\",\"retry_after_ms\":1,"
                      "\"user\":\"ann lee\"}\n");
    assert_span_equal(line_of(ACCESS_COMBINED, &refusal),
                      "192.0.2.1 - ann\\x20lee [15/Jan/2027:08:00:00 +0000] \"GET /a\\x22b "
                      "HTTP/1.1\" 429 49 \"https://example.com/\" \"curl\\x0a8\"\n");
}

static void any_bytes_give_one_line_of_valid_json(void **state) {
    (void)state;
    unsigned seed = 1;
    for (int round = 0; round < 3000; round++) {
        char noise[ACCESS_VALUE_MAX + 10];
        const span text = {noise, round % 100 == 0 ? sizeof noise : 12};
        for (size_t i = 0; i < text.length; i++) {
            noise[i] = (char)(rand_r(&seed) % 255 + 1);
        }
        struct access_entry entry = refusal;
        entry.target = entry.host = entry.user = entry.tenant = entry.error = text;
        const span line = line_of(ACCESS_JSON, &entry);
        assert_ptr_equal(memchr(line.data, '\n', line.length), line.data + line.length - 1);
        json_t *parsed = json_loadb(line.data, line.length, 0, NULL);
        assert_non_null(parsed);
        json_decref(parsed);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_formats_leave_queries_out),
        cmocka_unit_test(any_bytes_give_one_line_of_valid_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
