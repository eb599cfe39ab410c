/* Fields of a JSON or form body, read in every way that an upstream might read them. */
#include "auth/json.h"
#include "pipeline/fold.h"
#include "pipeline/form.h"
#include "pipeline/parts.h"

static bool is_plain_charset(span parameters) {
    while (parameters.length > 0) {
        span value = span_cut(&parameters, ';');
        if (!span_equal_folded(span_trim(span_cut(&value, '=')), SPAN("charset"))) {
            continue;
        }
        value = span_trim(value);
        value = span_after(value, span_starts_with(value, SPAN("\"")));
        const span charset = span_cut(&value, '"');
        if (!span_equal_folded(charset, SPAN("utf-8")) &&
            !span_equal_folded(charset, SPAN("utf8")) &&
            !span_equal_folded(charset, SPAN("us-ascii")) &&
            !span_equal_folded(charset, SPAN("iso-8859-1"))) {
            return false;
        }
    }
    return true;
}

static json_t *parse_json(span text, json_error_t *error) {
    const size_t flags = JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
    text = span_after(text, span_starts_with(text, SPAN("\xef\xbb\xbf")) ? 3 : 0);
    json_t *json = json_loadb(text.data, text.length, flags, error);
    /* An integer beyond 64 bits is valid JSON all the same. */
    return json == NULL && json_error_code(error) == json_error_numeric_overflow
               ? json_loadb(text.data, text.length, flags | JSON_DECODE_INT_AS_REAL, error)
               : json;
}

/* Many servers read JSON whatever the Content-Type says, so it is always tried. */
static const char *parse_body(const struct pipeline *pipeline, struct parsed_body *body) {
    if (pipeline->body_too_large || pipeline->body.length > pipeline->policy->max_inspected_body) {
        return part_body_too_large;
    }
    if (pipeline->body.length == 0) {
        return NULL;
    }
    struct part_value encoding = {0};
    struct part_value type = {0};
    find_header(pipeline->request.fields, SPAN("content-encoding"), &encoding);
    find_header(pipeline->request.fields, SPAN("content-type"), &type);
    if (encoding.problem != NULL ||
        (encoding.text.length > 0 && !span_equal_folded(encoding.text, SPAN("identity")))) {
        return "the body is compressed";
    }
    if (type.problem != NULL) {
        return "the request has two different Content-Type headers";
    }
    const span media_type = span_trim(span_cut(&type.text, ';'));
    if (!is_plain_charset(type.text)) {
        return "the body's charset is not UTF-8";
    }
    json_error_t error;
    body->is_form = span_equal_folded(media_type, SPAN("application/x-www-form-urlencoded"));
    body->json = parse_json(pipeline->body, &error);
    if (body->json == NULL && json_error_code(&error) == json_error_duplicate_key) {
        return "the JSON body has a duplicate key";
    }
    return body->json != NULL || body->is_form
               ? NULL
               : "the body is neither a JSON object nor a URL-encoded form";
}

static void offer_folded(struct part_value *value, span text, struct arena *arena) {
    const span folded = text.data != NULL ? fold_name(text, arena) : text;
    if (folded.data == NULL) {
        value->problem = part_out_of_memory;
    } else {
        part_value_offer(value, folded);
    }
}

static void offer_json(struct part_value *value, const json_t *json, struct arena *arena) {
    span text = {0};
    if (json_is_array(json) || json_is_object(json)) {
        value->problem = "its value is a list or an object";
    } else {
        offer_folded(value, json_scalar_text(json, arena, &text) ? text : (span){0}, arena);
    }
}

/* Go and .NET take a member in any letter case, so every such member is a value. */
static void search_json(json_t *json, span path, struct arena *arena, struct part_value *value) {
    span rest = path;
    const span step = span_cut(&rest, '.');
    uint64_t position = 0;
    json_t *item = span_to_u64(step, &position) ? json_array_get(json, position) : NULL;
    if (item != NULL && rest.length > 0) {
        search_json(item, rest, arena, value);
    } else if (item != NULL) {
        offer_json(value, item, arena);
    }
    for (void *member = json_object_iter(json); member != NULL && value->problem == NULL;
         member = json_object_iter_next(json, member)) {
        const span name = {json_object_iter_key(member), json_object_iter_key_len(member)};
        if (span_equal_folded(name, path)) {
            offer_json(value, json_object_iter_value(member), arena);
        } else if (rest.length > 0 && span_equal_folded(name, step)) {
            search_json(json_object_iter_value(member), rest, arena, value);
        }
    }
}

void find_in_body(const struct pipeline *pipeline, struct parsed_body *body, span name,
                  struct part_value *value) {
    if (!body->parsed) {
        body->parsed = true;
        body->problem = parse_body(pipeline, body);
    }
    value->problem = body->problem;
    search_json(body->json, name, pipeline->arena, value);
    span rest = body->is_form ? pipeline->body : SPAN("");
    for (span text; value->problem == NULL && form_next(&rest, name, &text);) {
        offer_folded(value, form_decode(text, true, pipeline->arena), pipeline->arena);
    }
}

void parsed_body_release(struct parsed_body *body) {
    json_decref(body->json);
}
