/* The dashboard's files, which the build embeds from web/dashboard. */
#include "admin/handlers.h"

static const struct {
    const char *name;
    span bytes;
} files[] = {
#include "dashboard_files.inc"
};

static span type_of(const char *name) {
    const span extension = span_of(strrchr(name, '.'));
    return span_equal(extension, SPAN(".html"))  ? SPAN("text/html; charset=utf-8")
           : span_equal(extension, SPAN(".css")) ? SPAN("text/css; charset=utf-8")
           : span_equal(extension, SPAN(".svg")) ? SPAN("image/svg+xml")
                                                 : SPAN("text/javascript; charset=utf-8");
}

void handle_dashboard(struct admin_call *call) {
    const span name = strcmp(call->route->path, "/") == 0 ? SPAN("index.html") : call->tail;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (span_equal(name, span_of(files[i].name))) {
            struct field fields[] = {
                {SPAN("Content-Type"), type_of(files[i].name)},
                {SPAN("Content-Security-Policy"), SPAN("default-src 'self'; base-uri 'none'")}};
            admin_answer(call, 200, (struct fields){fields, COUNT_OF(fields)}, files[i].bytes);
            return;
        }
    }
    admin_refuse(call, 404, "The dashboard has no such file");
}
