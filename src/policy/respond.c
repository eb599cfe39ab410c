#include "policy/respond.h"

#include "auth/identity.h"
#include "auth/json.h"

enum { RESPONSE_HEADERS_MAX = 32, RESPONSE_HEADER_BYTES_MAX = 8 * 1024 };

static bool read_body(struct reader *reader, const struct node *value,
                      const struct setting *setting, void *field) {
    if (value->kind == NODE_EMPTY) {
        return true;
    }
    if (value->kind != NODE_TEXT) {
        return reject_value(reader, value, setting, "text, with quotes around JSON");
    }
    return reader_copy(reader, value, value->text, field);
}

static bool is_written_by_headgate(span name) {
    static const char *const names[] = {
        "content-length", "transfer-encoding", "connection", "keep-alive", "proxy-connection",
        "upgrade",        "trailer",           "te",         "date"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (span_equal_folded(name, span_of(names[i]))) {
            return true;
        }
    }
    return false;
}

static bool read_header(struct reader *reader, const struct node *key, const struct node *value,
                        struct field *header) {
    if (!is_http_token(key->text)) {
        return FAULT(reader, key, "\"%.*s\" is not a header's name", EXCERPT(key->text));
    }
    if (is_written_by_headgate(key->text)) {
        return FAULT(reader, key, "headgate writes %s itself; remove it", key->text.data);
    }
    if (value->kind != NODE_TEXT || !identity_text_is_sound(span_trim(value->text))) {
        return value->kind != NODE_BROKEN &&
               FAULT(reader, value, "a header's value must be one line of text");
    }
    return reader_copy(reader, key, key->text, &header->name) &&
           reader_copy(reader, value, span_trim(value->text), &header->value);
}

static bool read_headers(struct reader *reader, const struct node *value,
                         const struct setting *setting, void *field) {
    struct fields *headers = field;
    const size_t faults_before = reader->faults.count;
    const size_t count = count_named(reader, value, setting);
    size_t bytes = 0;
    for (size_t i = 0; i < count && i < RESPONSE_HEADERS_MAX; i++) {
        struct field *header = &headers->items[headers->count];
        headers->count += read_header(reader, node_key(value, i), node_value(value, i), header);
        bytes += header->name.length + header->value.length;
    }
    if (count > RESPONSE_HEADERS_MAX || bytes > RESPONSE_HEADER_BYTES_MAX) {
        return FAULT(reader, value, "respond takes up to 32 headers, of 8KB in all");
    }
    return reader->faults.count == faults_before;
}

static const struct setting response_settings[] = {
    {SETTING(struct policy_response, status, read_unsigned), .example = "200", .least = 200,
     .most = 599},
    {SETTING(struct policy_response, body, read_body), .example = "'{\"ok\": true}'"},
    {SETTING(struct policy_response, headers, read_headers),
     .example = "{Cache-Control: no-store}"},
    {0},
};

static span content_type_of(span body) {
    json_t *json = json_loadb(body.data, body.length, 0, NULL);
    json_decref(json);
    return json != NULL ? SPAN("application/json") : SPAN("text/plain; charset=utf-8");
}

bool read_respond(struct reader *reader, const struct node *value, const struct setting *setting,
                  void *field) {
    const struct node *headers = node_get(value, "headers");
    struct policy_response *response = reader_alloc(reader, value, 1, sizeof *response);
    struct field *fields =
        reader_alloc(reader, value, (headers != NULL ? headers->count : 0) + 1, sizeof *fields);
    if (response == NULL || fields == NULL) {
        return false;
    }
    *response = (struct policy_response){.status = 200, .headers.items = fields};
    *(const struct policy_response **)field = response;
    if (!read_settings(reader, value, setting->name, response_settings, response)) {
        return false;
    }
    if (response->body.length == 0) {
        return true;
    }
    if (response->status == 204 || response->status == 205 || response->status == 304) {
        return FAULT(reader, node_get(value, "body"), "status %u has no body; remove one of them",
                     response->status);
    }
    if (fields_find(response->headers, SPAN("Content-Type")) == NULL) {
        fields[response->headers.count++] =
            (struct field){SPAN("Content-Type"), content_type_of(response->body)};
    }
    return true;
}
