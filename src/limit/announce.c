#include "limit/announce.h"

/* The largest Integer of a structured field (RFC 9651, 3.3.1). */
#define FIELD_INTEGER_MAX UINT64_C(999999999999999)

static uint64_t field_integer(uint64_t value) {
    return value < FIELD_INTEGER_MAX ? value : FIELD_INTEGER_MAX;
}

bool announced_name_is_valid(span name) {
    for (size_t i = 0; i < name.length; i++) {
        const uint8_t c = (uint8_t)name.data[i];
        if (c < ' ' || c > '~' || c == '"' || c == '\\') {
            return false;
        }
    }
    return name.length > 0 && name.length <= ANNOUNCED_NAME_MAX;
}

void announcer_init(struct announcer *announcer, span name, const struct rule *rule) {
    *announcer = (struct announcer){0};
    struct text limit = text_over(announcer->limit, sizeof announcer->limit);
    text_add_decimal(&limit, rule->capacity);
    announcer->limit_length = (uint8_t)limit.length;

    struct text policy = text_over(announcer->policy, sizeof announcer->policy);
    text_add_char(&policy, '"');
    text_add(&policy, name);
    text_add_char(&policy, '"');
    announcer->quoted_name_length = (uint8_t)policy.length;
    text_add(&policy, SPAN(";q="));
    text_add_decimal(&policy, field_integer(rule->quota));
    if (rule->terms.algorithm == ALGORITHM_CONCURRENCY) {
        text_add(&policy, SPAN(";qu=\"concurrent-requests\""));
    } else {
        text_add(&policy, SPAN(";w="));
        text_add_decimal(&policy, field_integer(rule->window_s));
    }
    announcer->policy_length = (uint8_t)policy.length;
}

static span add_number(struct text *text, uint64_t value) {
    const size_t start = text->length;
    text_add_decimal(text, value);
    return span_after(text_span(text), start);
}

span announce(const struct announcer *announcer, const struct outcome *outcome,
              struct fields *fields, char buffer[static ANNOUNCED_TEXT_MAX]) {
    const bool can_retry = !outcome->allowed && outcome->retry_after_ns != RETRY_NEVER;
    struct text text = text_over(buffer, ANNOUNCED_TEXT_MAX);

    /* Drafts 8 to 11 read r and t, and draft 12 reads a and w; each ignores the other pair. */
    text_add(&text, (span){announcer->policy, announcer->quoted_name_length});
    text_add(&text, SPAN(";r="));
    const span available = add_number(&text, field_integer(outcome->remaining));
    text_add(&text, SPAN(";t="));
    const span wait =
        add_number(&text, seconds_to_wait(can_retry ? outcome->retry_after_ns : outcome->reset_ns));
    text_add(&text, SPAN(";a="));
    text_add(&text, available);
    text_add(&text, SPAN(";w="));
    text_add(&text, wait);
    const span state = text_span(&text);
    const span remaining =
        outcome->remaining <= FIELD_INTEGER_MAX ? available : add_number(&text, outcome->remaining);
    const span reset =
        add_number(&text, outcome->reset_unix_s > 0 ? (uint64_t)outcome->reset_unix_s : 0);

    struct field *next = fields->items + fields->count;
    if (can_retry) {
        *next++ = (struct field){SPAN("Retry-After"), wait};
    }
    *next++ =
        (struct field){SPAN("X-RateLimit-Limit"), {announcer->limit, announcer->limit_length}};
    *next++ = (struct field){SPAN("X-RateLimit-Remaining"), remaining};
    *next++ = (struct field){SPAN("X-RateLimit-Reset"), reset};
    *next++ = (struct field){SPAN("RateLimit"), state};
    *next++ =
        (struct field){SPAN("RateLimit-Policy"), {announcer->policy, announcer->policy_length}};
    fields->count = (size_t)(next - fields->items);

    const size_t body_start = text.length;
    if (!outcome->allowed) {
        text_add(&text, SPAN("{\"message\":\"Too many requests\",\"retryAfterSec\":"));
        text_add(&text, can_retry ? wait : SPAN("null"));
        text_add_char(&text, '}');
    }
    return span_after(text_span(&text), body_start);
}
