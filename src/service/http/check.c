/* POST /v1/check */
#include "service/http/bodies.h"
#include "service/http/endpoints.h"

enum { ANSWER_MAX = 256 + ANNOUNCED_NAME_MAX };

struct check_visit {
    struct visit visit;
    struct voucher *voucher; /* until the caller has its answer */
    bool wants_receipt;
};

static struct check_visit *check_of(struct visit *visit) {
    return OWNER_OF(visit, struct check_visit, visit);
}

static void drop_decision(struct visit *visit) {
    if (check_of(visit)->voucher != NULL) {
        voucher_free(check_of(visit)->voucher, CHARGE_REFUNDED);
    }
}

static void on_fault(struct visit *visit, unsigned status, const char *message) {
    drop_decision(visit);
    answer_error(visit, status, message);
}

static void on_lost(struct visit *visit) {
    drop_decision(visit);
    visit_end(visit);
}

static void describe(struct text *body, const struct decision *decision) {
    const struct outcome *numbers = decision->numbers;
    if (numbers == NULL) {
        text_add(body, SPAN("{\"allowed\":true,\"remaining\":null,\"retryAfterSec\":0"));
        return;
    }
    const struct announcer *announcer = &decision_described(decision)->rule->announcer;
    text_add(body, numbers->allowed ? SPAN("{\"allowed\":true,\"remaining\":")
                                    : SPAN("{\"allowed\":false,\"remaining\":"));
    text_add_decimal(body, numbers->remaining);
    text_add(body, SPAN(",\"retryAfterSec\":"));
    if (numbers->retry_after_ns == RETRY_NEVER) {
        text_add(body, SPAN("null"));
    } else {
        text_add_decimal(body, seconds_to_wait(numbers->retry_after_ns));
    }
    text_add(body, SPAN(",\"limit\":"));
    text_add(body, (span){announcer->policy, announcer->quoted_name_length});
    if (decision->delay_ns > 0) {
        text_add(body, SPAN(",\"delayMs\":"));
        text_add_decimal(body, milliseconds_to_wait(decision->delay_ns));
    }
}

static void answer(struct visit *visit, const struct voucher *voucher, bool with_receipt) {
    const struct decision *decision = &voucher->decision;
    char announced[ANNOUNCED_TEXT_MAX];
    struct field fields[1 + ANNOUNCED_FIELDS_MAX];
    fields[0] = (struct field){SPAN("Content-Type"), SPAN("application/json")};
    struct head head = {.status = decision->outcome == REQUEST_ALLOWED ? 200 : 429,
                        .fields = {fields, 1}};
    if (decision->numbers != NULL) {
        announce(&decision_described(decision)->rule->announcer, decision->numbers, &head.fields,
                 announced);
    }
    char buffer[ANSWER_MAX];
    struct text body = text_over(buffer, sizeof buffer);
    describe(&body, decision);
    if (with_receipt) {
        text_add(&body, SPAN(",\"receipt\":\""));
        text_add_receipt(&body, voucher->id);
        text_add(&body, SPAN("\"}"));
    } else {
        text_add(&body, SPAN(",\"receipt\":null}"));
    }
    stream_respond(visit->request->stream, &head, text_span(&body));
    visit_end(visit);
}

static void on_decided(struct decision *decision) {
    struct voucher *voucher = OWNER_OF(decision, struct voucher, decision);
    struct check_visit *check = voucher->asker;
    if (decision->outcome == REQUEST_DENIED) {
        on_fault(&check->visit, 403, "This client is banned");
    } else if (decision->outcome == REQUEST_SHED) {
        on_fault(&check->visit, 503, decision_failure(decision));
    } else if (decision->outcome == REQUEST_LIMITED || !check->wants_receipt) {
        answer(&check->visit, voucher, false);
        voucher_free(voucher, CHARGE_KEPT);
    } else if (receipts_keep(&desk_of(decision->worker)->receipts, voucher)) {
        answer(&check->visit, voucher, true);
    } else {
        on_fault(&check->visit, 503,
                 "too many receipts are open; settle them, or raise service.receipt_memory");
    }
}

static void on_body(struct visit *visit, span body) {
    struct check_visit *check = check_of(visit);
    struct check_body read;
    struct error error;
    if (!check_body_read(body, worker_policy(visit->worker), &visit->request->arena, &read,
                         &error)) {
        on_fault(visit, 400, error.message);
        return;
    }
    struct voucher *voucher = voucher_new(decision_size(read.questions, read.count));
    check->voucher = voucher;
    check->wants_receipt = read.wants_receipt;
    if (voucher == NULL || !decision_start(&voucher->decision, visit->worker, &voucher->arena,
                                           read.count, on_decided)) {
        on_fault(visit, 503, "out of memory");
        return;
    }
    voucher->asker = check;
    for (size_t i = 0; i < read.count; i++) {
        if (!decision_add(&voucher->decision, &read.questions[i], &error)) {
            on_fault(visit, 400, error.message);
            return;
        }
    }
    if (!read.wants_receipt && decision_holds_slot(&voucher->decision)) {
        on_fault(visit, 400, "a concurrency limit needs a receipt, by which its slot is returned");
        return;
    }
    decision_make_soon(&voucher->decision);
}

void handle_check(struct http_server *server, struct request *request) {
    static const struct visit_events events = {on_body, on_fault, on_lost};
    struct check_visit *check = visit_new(server, request, sizeof *check, &events);
    if (check != NULL) {
        check->voucher = NULL;
        receive_post(&check->visit);
    }
}
