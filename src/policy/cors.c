#include "policy/cors.h"

#include "base/clock.h"
#include "base/text.h"
#include "policy/authority.h"

enum { ORIGIN_LENGTH_MAX = 300 };

/* What follows "SCHEME://", or an empty span. */
static span authority_of(span origin) {
    const span scheme = span_cut(&origin, ':');
    return is_http_token(scheme) && span_starts_with(origin, SPAN("//")) ? span_after(origin, 2)
                                                                         : SPAN("");
}

bool cors_allows(const struct policy_cors *cors, span origin) {
    if (cors->any_origin || name_index_find(&cors->origins, origin) != NULL) {
        return true;
    }
    const span host = authority_of(origin);
    struct authority parsed;
    if (origin.length > ORIGIN_LENGTH_MAX || authority_parse(host, &parsed) != NULL) {
        return false;
    }
    for (size_t i = 1; i < host.length; i++) {
        if (host.data[i] != '.') {
            continue;
        }
        char buffer[ORIGIN_LENGTH_MAX];
        struct text wildcard = text_over(buffer, sizeof buffer);
        text_add(&wildcard, span_between(origin.data, host.data));
        text_add_char(&wildcard, '*');
        text_add(&wildcard, span_after(host, i));
        if (name_index_find(&cors->origins, text_span(&wildcard)) != NULL) {
            return true;
        }
    }
    return false;
}

/* A browser sends neither a final slash nor its scheme's own port. */
static bool read_origin(struct reader *reader, const struct node *value,
                        const struct setting *setting, void *field) {
    span *origin = field;
    if (!read_string(reader, value, setting, origin) || span_equal(*origin, SPAN("*"))) {
        return origin->length > 0;
    }
    origin->length -= origin->data[origin->length - 1] == '/';
    const span host = authority_of(*origin);
    struct authority parsed;
    if (authority_parse(span_after(host, span_starts_with(host, SPAN("*.")) ? 2 : 0), &parsed) !=
            NULL ||
        parsed.host.length == 0) {
        return reject_value(reader, value, setting, "a scheme and a host, with no path");
    }
    const span scheme = span_between(origin->data, host.data);
    if ((parsed.port == 443 && span_equal_folded(scheme, SPAN("https://"))) ||
        (parsed.port == 80 && span_equal_folded(scheme, SPAN("http://")))) {
        origin->length = (size_t)((char *)memrchr(host.data, ':', host.length) - origin->data);
    }
    return true;
}

static bool read_origins(struct reader *reader, const struct node *value,
                         const struct setting *setting, void *field) {
    struct policy_cors *cors = field;
    struct span_list origins = {0};
    bool sound = read_each(reader, value, setting, read_origin, &origins);
    for (size_t i = 0; sound && i < origins.count; i++) {
        cors->any_origin |= span_equal(origins.items[i], SPAN("*"));
        sound = name_index_find(&cors->origins, origins.items[i]) != NULL ||
                reader_index(reader, value, &cors->origins, origins.items[i], cors);
    }
    return sound;
}

static const struct setting cors_settings[] = {
    {.name = "origins",
     .read = read_origins,
     .example = "https://app.example.com",
     .required = true},
    {SETTING(struct policy_cors, credentials, read_boolean)},
    {.name = "max_age",
     .read = read_duration,
     .offset = offsetof(struct policy_cors, max_age_ns),
     .example = "10min"},
    {0},
};

bool read_cors(struct reader *reader, const struct node *value, const struct setting *setting,
               void *field) {
    struct policy_cors *cors = field;
    *cors = (struct policy_cors){
        .enabled = true, .origins.ignores_case = true, .max_age_ns = 600 * SECOND_NS};
    const bool sound = read_settings(reader, value, setting->name, cors_settings, cors);
    if (cors->any_origin && cors->credentials) {
        return FAULT(reader, node_get(value, "credentials"),
                     "with origins \"*\", credentials would let any site act as a signed-in user; "
                     "list the origins");
    }
    return sound;
}
