/* Reads the input as a request and as a response, whole and a byte at a time. Both ways must agree,
 * and nothing that was accepted may hold a line break. */
#include "http/h1_body.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct reading {
    struct arena arena;
    bool is_response;
    struct head_scan scan;
    struct body_reader body;
    enum { IN_HEAD, IN_BODY, DONE, REFUSED } state;
    size_t used;
    uint64_t body_sum;
};

static void check_text(span text) {
    for (size_t i = 0; i < text.length; i++) {
        INVARIANT(text.data[i] != '\r' && text.data[i] != '\n' && text.data[i] != '\0');
    }
}

static void check_fields(struct fields fields) {
    INVARIANT(fields_find(fields, SPAN("Content-Length")) == NULL);
    INVARIANT(fields_find(fields, SPAN("Transfer-Encoding")) == NULL);
    for (size_t i = 0; i < fields.count; i++) {
        check_text(fields.items[i].name);
        check_text(fields.items[i].value);
    }
}

static bool read_head(struct reading *reading, span *rest) {
    const enum scan_result result = head_scan_continue(&reading->scan, *rest, 2048, 16);
    if (result == SCAN_INCOMPLETE) {
        return false;
    }
    struct head head = {0};
    struct h1_terms terms;
    if (result != SCAN_COMPLETE ||
        (reading->is_response
             ? h1_parse_response(rest->data, reading->scan, false, &reading->arena, &head, &terms)
             : h1_parse_request(rest->data, reading->scan, &reading->arena, &head, &terms))) {
        reading->state = REFUSED;
        return false;
    }
    check_fields(head.fields);
    check_text(head.target);
    check_text(head.host);
    check_text(head.reason);
    *rest = span_after(*rest, reading->scan.length);
    reading->body = body_reader_for(terms.framing, head.content_length);
    reading->state = head.has_body ? IN_BODY : DONE;
    return true;
}

static bool read_body(struct reading *reading, span *rest) {
    struct body_piece piece;
    const enum body_result result = body_read(&reading->body, rest, &reading->arena, &piece);
    check_fields(piece.trailers);
    for (size_t i = 0; i < piece.data.length; i++) {
        reading->body_sum = reading->body_sum * 31 + (uint8_t)piece.data.data[i];
    }
    if (result == BODY_MALFORMED || reading->body.place == BODY_DONE) {
        reading->state = result == BODY_MALFORMED ? REFUSED : DONE;
    }
    return result == BODY_ADVANCED;
}

static struct reading read_in_steps(span input, size_t step, bool is_response) {
    struct reading reading = {.is_response = is_response};
    for (size_t arrived = step; arrived <= input.length && reading.state < DONE; arrived += step) {
        span rest = span_after(span_first(input, arrived), reading.used);
        while (rest.length > 0 && reading.state < DONE &&
               (reading.state == IN_HEAD ? read_head : read_body)(&reading, &rest)) {
        }
        reading.used = arrived - rest.length;
    }
    arena_release(&reading.arena);
    return reading;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const span input = {(const char *)data, size};
    for (int is_response = 0; size > 0 && is_response <= 1; is_response++) {
        const struct reading whole = read_in_steps(input, size, is_response);
        const struct reading dripped = read_in_steps(input, 1, is_response);
        INVARIANT(whole.state == dripped.state && whole.used == dripped.used &&
                  whole.body_sum == dripped.body_sum);
    }
    return 0;
}
