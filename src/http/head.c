#include "http/head.h"

bool method_is_safe(span method) {
    return span_equal(method, SPAN("GET")) || span_equal(method, SPAN("HEAD")) ||
           span_equal(method, SPAN("OPTIONS")) || span_equal(method, SPAN("TRACE")) ||
           span_equal(method, SPAN("QUERY"));
}

span status_reason(unsigned status) {
    static const span reasons[6][32] = {
        [1] = {SPAN_INIT("Continue"), SPAN_INIT("Switching Protocols"), SPAN_INIT("Processing"),
               SPAN_INIT("Early Hints")},
        [2] = {SPAN_INIT("OK"), SPAN_INIT("Created"), SPAN_INIT("Accepted"),
               [4] = SPAN_INIT("No Content"), [6] = SPAN_INIT("Partial Content")},
        [3] = {[1] = SPAN_INIT("Moved Permanently"),
               [2] = SPAN_INIT("Found"),
               [3] = SPAN_INIT("See Other"),
               [4] = SPAN_INIT("Not Modified"),
               [7] = SPAN_INIT("Temporary Redirect"),
               [8] = SPAN_INIT("Permanent Redirect")},
        [4] = {[0] = SPAN_INIT("Bad Request"),
               [1] = SPAN_INIT("Unauthorized"),
               [2] = SPAN_INIT("Payment Required"),
               [3] = SPAN_INIT("Forbidden"),
               [4] = SPAN_INIT("Not Found"),
               [5] = SPAN_INIT("Method Not Allowed"),
               [8] = SPAN_INIT("Request Timeout"),
               [9] = SPAN_INIT("Conflict"),
               [10] = SPAN_INIT("Gone"),
               [13] = SPAN_INIT("Content Too Large"),
               [14] = SPAN_INIT("URI Too Long"),
               [15] = SPAN_INIT("Unsupported Media Type"),
               [17] = SPAN_INIT("Expectation Failed"),
               [22] = SPAN_INIT("Unprocessable Content"),
               [29] = SPAN_INIT("Too Many Requests"),
               [31] = SPAN_INIT("Request Header Fields Too Large")},
        [5] = {SPAN_INIT("Internal Server Error"), SPAN_INIT("Not Implemented"),
               SPAN_INIT("Bad Gateway"), SPAN_INIT("Service Unavailable"),
               SPAN_INIT("Gateway Timeout"), SPAN_INIT("HTTP Version Not Supported")},
    };
    const bool listed = status / 100 < COUNT_OF(reasons) && status % 100 < COUNT_OF(reasons[0]);
    return listed ? reasons[status / 100][status % 100] : SPAN("");
}
