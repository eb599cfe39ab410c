/* Headgate's own answers, and the fields that it adds to an upstream's. */
#include "base/json_text.h"
#include "pipeline/stages.h"

const struct pipeline_problem out_of_memory = {.status = 503,
                                               .outcome = REQUEST_SHED,
                                               .message = "The gateway is out of memory",
                                               .retry_after_s = 1};

const char *join_in_arena(struct arena *arena, const span *pieces, size_t count) {
    size_t size = 1;
    for (size_t i = 0; i < count; i++) {
        size += pieces[i].length;
    }
    struct text joined = text_over(arena_alloc(arena, size), size);
    if (joined.data == NULL) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        text_add(&joined, pieces[i]);
    }
    text_add_char(&joined, '\0');
    return joined.data;
}

const struct pipeline_problem *problem_saying(struct arena *arena, struct pipeline_problem problem,
                                              const span *pieces, size_t count) {
    struct pipeline_problem *copy = arena_alloc(arena, sizeof *copy);
    problem.message = join_in_arena(arena, pieces, count);
    if (copy == NULL || problem.message == NULL) {
        return &out_of_memory;
    }
    *copy = problem;
    return copy;
}

static void add_field(struct pipeline_response *response, span name, span value) {
    response->fields.items[response->fields.count++] = (struct field){name, value};
}

enum { PROBLEM_FIELDS_MAX = 3, PROBLEM_TEXT_OVERHEAD = 64 };

static void describe_problem(const struct pipeline_problem *problem,
                             struct pipeline_response *response, struct text *text) {
    const size_t start = text->length;
    text_add(text, SPAN("{\"message\":"));
    text_add_json_string(text, span_of(problem->message));
    if (problem->retry_after_s > 0) {
        text_add(text, SPAN(",\"retryAfterSec\":"));
        const size_t number_start = text->length;
        text_add_decimal(text, problem->retry_after_s);
        add_field(response, SPAN("Retry-After"), span_after(text_span(text), number_start));
    }
    text_add_char(text, '}');
    response->body = span_after(text_span(text), start);
    if (problem->challenge != NULL) {
        add_field(response, SPAN("WWW-Authenticate"), span_of(problem->challenge));
    }
}

static bool announcement_replaces_field(const struct pipeline *pipeline, span name) {
    /* RateLimit and RateLimit-Policy are lists, in which the upstream's items stay. */
    return pipeline->described != NULL && (span_equal_folded(name, SPAN("X-RateLimit-Limit")) ||
                                           span_equal_folded(name, SPAN("X-RateLimit-Remaining")) ||
                                           span_equal_folded(name, SPAN("X-RateLimit-Reset")));
}

bool pipeline_replaces_response_field(const struct pipeline *pipeline, span name) {
    return announcement_replaces_field(pipeline, name) ||
           (pipeline->policy->cors.enabled && cors_replaces_field(pipeline, name));
}

static void add_written_answer(const struct pipeline *pipeline,
                               const struct policy_response *written,
                               struct pipeline_response *response) {
    for (size_t i = 0; i < written->headers.count; i++) {
        const struct field *header = &written->headers.items[i];
        if (!pipeline_replaces_response_field(pipeline, header->name)) {
            add_field(response, header->name, header->value);
        }
    }
    response->body = written->body;
}

struct pipeline_response pipeline_response(const struct pipeline *pipeline) {
    const struct pipeline_problem *problem = pipeline->problem;
    const bool cors = pipeline->policy->cors.enabled;
    const bool allowed = problem == NULL && pipeline->outcome == REQUEST_ALLOWED;
    const struct policy_response *written =
        allowed && pipeline->route != NULL ? pipeline->route->respond : NULL;
    const size_t field_count = ANNOUNCED_FIELDS_MAX + PROBLEM_FIELDS_MAX +
                               (size_t)(cors ? CORS_FIELDS_MAX : 0) +
                               (written != NULL ? written->headers.count : 0);
    const size_t text_size =
        CORS_TEXT_MAX +
        (problem != NULL ? PROBLEM_TEXT_OVERHEAD + 6 * strlen(problem->message) : 0);
    struct field *fields =
        arena_alloc(pipeline->arena, field_count * sizeof *fields + ANNOUNCED_TEXT_MAX + text_size);
    struct pipeline_response response = {pipeline->status, {fields, 0}, SPAN("")};
    if (fields == NULL) {
        return response;
    }
    char *buffer = (char *)(fields + field_count);
    struct text text = text_over(buffer + ANNOUNCED_TEXT_MAX, text_size);

    if (!allowed) {
        add_field(&response, SPAN("Content-Type"), SPAN("application/json"));
    }
    if (pipeline->described != NULL) {
        response.body = announce(&pipeline->described->rule->announcer, pipeline->numbers,
                                 &response.fields, buffer);
    }
    if (problem != NULL) {
        describe_problem(problem, &response, &text);
    } else if (written != NULL) {
        add_written_answer(pipeline, written, &response);
    }
    if (cors) {
        add_cors_fields(pipeline, &response.fields, &text);
    }
    return response;
}
