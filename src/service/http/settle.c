/* POST /v1/settle */
#include "service/http/bodies.h"
#include "service/http/endpoints.h"

struct settle_visit {
    struct visit visit;
    struct errand *errand; /* while it is under way */
};

static void on_done(void *asker, enum errand_result result) {
    static const char *const messages[] = {
        [ERRAND_UNKNOWN] = "this receipt is used or expired, or another instance issued it",
        [ERRAND_AMBIGUOUS] = "this receipt has several limits and none has settle; name them, as "
                             "in \"cost\": {\"tokens\": 120}",
        [ERRAND_OTHER_LIMIT] = "\"cost\" names a limit that does not exist on this receipt",
    };
    struct visit *visit = asker;
    if (result != ERRAND_SETTLED) {
        answer_error(visit, result == ERRAND_UNKNOWN ? 404 : 400, messages[result]);
        return;
    }
    struct field type = {SPAN("Content-Type"), SPAN("application/json")};
    struct head head = {.status = 200, .fields = {&type, 1}};
    stream_respond(visit->request->stream, &head, SPAN("{\"settled\":true}"));
    visit_end(visit);
}

static void on_body(struct visit *visit, span body) {
    struct errand *errand = malloc(sizeof *errand);
    struct error error;
    if (errand == NULL) {
        answer_error(visit, 503, "out of memory");
    } else if (!settle_body_read(body, &visit->request->arena, &errand->wish, &error)) {
        free(errand);
        answer_error(visit, 400, error.message);
    } else {
        errand->on_done = on_done;
        errand->asker = visit;
        OWNER_OF(visit, struct settle_visit, visit)->errand = errand;
        errand_dispatch(desk_of(visit->worker), errand);
    }
}

/* The receipt is settled all the same. */
static void on_lost(struct visit *visit) {
    struct errand *errand = OWNER_OF(visit, struct settle_visit, visit)->errand;
    if (errand != NULL) {
        errand->on_done = NULL;
    }
    visit_end(visit);
}

static void on_fault(struct visit *visit, unsigned status, const char *message) {
    if (OWNER_OF(visit, struct settle_visit, visit)->errand != NULL) {
        on_lost(visit);
    } else {
        answer_error(visit, status, message);
    }
}

void handle_settle(struct http_server *server, struct request *request) {
    static const struct visit_events events = {on_body, on_fault, on_lost};
    struct settle_visit *settle = visit_new(server, request, sizeof *settle, &events);
    if (settle != NULL) {
        settle->errand = NULL;
        receive_post(&settle->visit);
    }
}
