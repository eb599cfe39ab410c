/* Lines as each producer writes them, and what must be read from each. */
#include "replay/log/line.h"
#include "replay/log/stamp.h"
#include "replay/words.h"
#include "support/unit.h"

#define NOON "[02/Jan/2027:12:00:00 +0000]"
#define ALB_TAIL "\"curl/8\" - - arn:x \"Root=1\" \"-\" \"-\" 0 "
#define HAPROXY "[02/Jan/2027:12:00:00.250] in~ api/s1 "
#define CADDY_REQUEST "\"request\":{\"remote_ip\":\"192.0.2.1\",\"method\":\"GET\",\"uri\":\"/a\"}"

/* An entry is summed up as: ms after noon, client, method, host and target, status, ms, the rest.
 */
static const char *const readable[][2] = {
    {"192.0.2.1 - - " NOON " \"GET /a?q=1 HTTP/1.0\" 200 5", "0 192.0.2.1 GET /a 200 -1"},
    {"192.0.2.1 - - " NOON " \"GET /a HTTP/1.0 200 5", "0 192.0.2.1 GET /a 200 -1"},
    {"Host.Example - ann lee [02/JAN/2027:17:30:01 +0530] \"GET /a b\" 304 -",
     "1000 host.example GET /a b 304 -1 ann lee"},
    {"2001:db8::1 id - [2027-01-02T07:00:00-05:00] \"PUT /a HTTP/2.0\" 429 5 \"-\" \"x \\\"y\\\"",
     "0 2001:db8::1 PUT /a 429 -1 User-Agent=x \\\"y\\\""},
    {"10.0.0.1 - - " NOON " \"GET /a HTTP/1.1\" 200 5 \"-\" \"-\" \"192.0.2.9, 10.0.0.2\" rt=0.125",
     "0 10.0.0.1 GET /a 200 125 X-Forwarded-For=192.0.2.9, 10.0.0.2"},
    {"10.0.0.1 - - " NOON
     " \"GET /a HTTP/1.1\" 200 5 \"-\" \"-\" 412 0.030 [web-80] [] 10.1.1.1:80",
     "0 10.0.0.1 GET /a 200 30"},
    {"api.example:443 192.0.2.1 - - " NOON " \"GET /a HTTP/1.1\" 200 5 \"-\" \"-\"",
     "0 192.0.2.1 GET api.example:443/a 200 -1"},
    {"Jan  2 12:00:00 web nginx[7]: 192.0.2.1 - - " NOON " \"GET http://h/a HTTP/1.1\" 200 5",
     "0 192.0.2.1 GET h/a 200 -1"},
    {"192.0.2.1 - - " NOON " \"\\x16\\x03\" 400 0 \"-\" \"-\"",
     "0 192.0.2.1 \\x16\\x03  400 -1 faulty"},
    {"Jan  2 12:00:01 lb haproxy[7]: 192.0.2.1:5000 " HAPROXY
     "0/0/1/9/12 200 5 - - ---- 1/1/0/0/0 0/0 {a b|#22} {} \"POST /a HTTP/1.1\"",
     "250 192.0.2.1 POST /a 200 12"},
    {"2027-01-02T12:00:01.1+00:00 lb haproxy[7]: 2001:db8::1:5000 " HAPROXY
     "0/0/1/9/+12 200 +5 - - ---- 1/1/0/0/0 0/0 \"GET https://h/a HTTP/2.0\" 0/0/0/0/0 h/TLSv1.3/X",
     "250 2001:db8::1 GET h/a 200 -1"},
    {"::ffff:192.0.2.1:80 " HAPROXY "-1/-1/-1/-1/0 -1 0 - - CR-- 1/1/0/0/0 0/0 \"<BADREQ>",
     "250 192.0.2.1 <BADREQ>  0 0 faulty"},
    {"h2 2027-01-02T12:00:02.000000Z app/lb/1 [2001:db8::1]:443 10.0.0.1:80 0.0 0.1 0.0 200 200 1 "
     "2 "
     "\"GET https://h:443/a HTTP/2.0\" " ALB_TAIL "2027-01-02T12:00:00.500000Z \"forward\"",
     "500 2001:db8::1 GET h:443/a 200 1500 User-Agent=curl/8"},
    {"http 2027-01-02T12:00:02.000000Z app/lb/1 192.0.2.1:4 - -1 -1 -1 460 - 1 2 \"- http://h:80- "
     "-\" "
     "\"-\"",
     "2000 192.0.2.1 - h:80-/ 460 -1 faulty"},
    {"2027-01-02T12:00:02.000000Z lb 192.0.2.1:4 10.0.0.1:80 0.001 0.1 0.001 200 200 0 2 "
     "\"GET http://h:80/a HTTP/1.1\" \"-\" - -",
     "2000 192.0.2.1 GET h:80/a 200 102"},
    {"{\"ts\":1798891201.5,\"request\":{\"remote_ip\":\"10.0.0.1\",\"client_ip\":\"192.0.2.1\","
     "\"method\":\"GET\",\"host\":\"h\",\"uri\":\"/a?x\",\"headers\":{\"User-Agent\":[\"REDACTED\","
     "\"b\"],\"X-Forwarded-For\":[\"192.0.2.1\"]}},\"user_id\":\"ann\",\"duration\":0.25,"
     "\"status\":200}",
     "1250 192.0.2.1 GET h/a 200 250 ann User-Agent=b"},
    {"{\"ts\":1798891201500.25," CADDY_REQUEST ",\"duration\":250000000,\"status\":200}",
     "1250 192.0.2.1 GET /a 200 250"},
    {"{\"ts\":\"2027-01-02T13:00:01.500+0100\"," CADDY_REQUEST
     ",\"duration\":\"1.5s\",\"status\":200}",
     "0 192.0.2.1 GET /a 200 1500"},
    {"2027/01/02 12:00:01.000\tINFO\thttp.log.access\thandled request\t{" CADDY_REQUEST
     ", \"duration\": 2e-3, \"status\": 200}",
     "998 192.0.2.1 GET /a 200 2"},
    {"{\"time\":\"2027-01-02T12:00:00.007Z\",\"ip\":\"192.0.2.1\",\"method\":\"GET\",\"path\":\"\\/"
     "a\","
     "\"status\":200,\"duration_ms\":50.5,\"delay_ms\":20,\"user\":\"\\u00e9\\ud83d\\ude00\","
     "\"more\":[{\"a\":\"}\"}],\"keys\":{\"body:a\":\"#01\"},\"costs\":{\"query:n\":3}}",
     "7 192.0.2.1 GET /a 200 30 é😀 body:a=#01 query:n=3"},
};

static const char *const unreadable[] = {
    "hello",
    "192.0.2.1 - - " NOON " \"GET / HTTP/1.1\" 200 5\r192.0.2.2 - -",
    "192.0.2.1 - - [30/Feb/2027:12:00:00 +0000] \"GET / HTTP/1.1\" 200 5",
    "192.0.2.1 - - [02/Jan/2027:12:00:00 EST] \"GET / HTTP/1.1\" 200 5",
    "192.0.2.1 - - " NOON " \"GET /cut",
    "192.0.2.1 - - " NOON " \"GET / HTTP/1.1\" OK 5",
    NOON " \"GET / HTTP/1.1\" 200 5",
    "Jan  2 12:00:01 lb haproxy[7]: 192.0.2.1:5000 " HAPROXY "0/0/5007 212 -- 0/0/0/0/3 0/0",
    "{\"time\":\"2027-01-02T12:00:00Z\",\"ip\":\"192.0.2.1\",\"path\":\"/a\"",
    "{\"time\":\"2027-01-02T12:00:00Z\",\"ip\":\"192.0.2.1\",\"path\":\"/a\"}{}",
    "{\"time\":\"yesterday\",\"ip\":\"192.0.2.1\",\"path\":\"/a\"}",
    "{\"time\":\"2027-01-02T12:00:00Z\",\"path\":\"/a\"}",
    "{\"ts\":1798891201.5,\"logger\":\"http.log.error\"," CADDY_REQUEST ",\"status\":502}",
};

static void sum_up(const struct log_entry *entry, struct text *text) {
    const struct entry_facts *facts = &entry->facts;
    const span *texts = entry->texts;
    text_printf(text, "%ld ", facts->time_us / 1000 - INT64_C(1798891200000));
    text_add(text, texts[ENTRY_CLIENT_NAME]);
    if (texts[ENTRY_CLIENT_NAME].length == 0) {
        text_add_address(text, &facts->address);
    }
    text_printf(text, " %s %s%s %u %ld%s%s%s", shown(texts[ENTRY_METHOD]).text,
                shown(texts[ENTRY_HOST]).text, shown(texts[ENTRY_TARGET]).text, facts->status,
                facts->duration_us < 0 ? -1 : facts->duration_us / 1000,
                facts->faulty ? " faulty" : "", texts[ENTRY_USER].length > 0 ? " " : "",
                shown(texts[ENTRY_USER]).text);
    for (size_t list = 0; list < ENTRY_LIST_COUNT; list++) {
        for (size_t i = 0; i < entry->lists[list].count; i++) {
            const struct field field = entry->lists[list].items[i];
            text_printf(text, " %.*s=%.*s", SPAN_ARGS(field.name), SPAN_ARGS(field.value));
        }
    }
}

static void reads_each_producers_lines(void **state) {
    (void)state;
    struct arena arena = {0};
    struct log_wants wants = {0};
    assert_true(name_index_add(&wants.headers, &arena, SPAN("User-Agent"), &wants));
    assert_true(name_index_add(&wants.headers, &arena, SPAN("X-Forwarded-For"), &wants));
    struct line_reader reader = {.wants = &wants};
    for (size_t i = 0; i < COUNT_OF(readable); i++) {
        const char *problem = line_read(&reader, span_of(readable[i][0]));
        if (problem != NULL) {
            fail_msg("%s: %s", problem, readable[i][0]);
        }
        char buffer[256];
        struct text text = text_over(buffer, sizeof buffer);
        sum_up(&reader.entry, &text);
        assert_span_equal(text_span(&text), readable[i][1]);
    }
    line_reader_release(&reader);
    arena_release(&arena);
}

static void refuses_what_it_would_have_to_guess(void **state) {
    (void)state;
    struct line_reader reader = {.wants = &(struct log_wants){0}};
    for (size_t i = 0; i < COUNT_OF(unreadable); i++) {
        if (line_read(&reader, span_of(unreadable[i])) == NULL) {
            fail_msg("it read %s", unreadable[i]);
        }
    }
    line_reader_release(&reader);
}

static void times_agree_with_the_c_library(void **state) {
    (void)state;
    for (int64_t time_us = 0; time_us < INT64_C(7258118400000000); time_us += 987654321000) {
        struct stamp stamp;
        assert_true(stamp_parse(span_of(time_words(time_us, "%d/%b/%Y:%T %z").text), &stamp));
        assert_int_equal(stamp.time_us, time_us / 1000000 * 1000000);
        assert_true(stamp_parse(span_of(time_words(time_us, RFC_3339).text), &stamp));
        assert_int_equal(stamp.time_us, time_us / 1000000 * 1000000);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_each_producers_lines),
        cmocka_unit_test(refuses_what_it_would_have_to_guess),
        cmocka_unit_test(times_agree_with_the_c_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
