#include "policy/key_parts.h"

#include "base/text.h"
#include "policy/policy.h"

static const char *const kind_names[] = {
    [PART_IP] = "ip",           [PART_GLOBAL] = "global", [PART_USER] = "user",
    [PART_API_KEY] = "api_key", [PART_TENANT] = "tenant", [PART_ROUTE] = "route",
    [PART_METHOD] = "method",   [PART_HOST] = "host",     [PART_PATH] = "path",
    [PART_HEADER] = "header",   [PART_COOKIE] = "cookie", [PART_QUERY] = "query",
    [PART_PARAM] = "param",     [PART_CLAIM] = "claim",   [PART_BODY] = "body",
};

struct key_parts default_key(void) {
    static const struct key_part address = {.kind = PART_IP, .label = SPAN_INIT("ip")};
    return (struct key_parts){&address, 1};
}

static bool find_kind(struct reader *reader, const struct node *node, span word,
                      enum part_kind *kind) {
    struct suggestion suggestion = {.written = word};
    for (*kind = PART_IP; *kind < COUNT_OF(kind_names); (*kind)++) {
        if (span_equal_folded(word, span_of(kind_names[*kind]))) {
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(kind_names); i++) {
        suggestion_offer(&suggestion, span_of(kind_names[i]));
    }
    if (suggestion.best.length > 0) {
        return FAULT(reader, node, "unknown key part \"%.*s\"; did you mean \"%.*s\"?",
                     EXCERPT(word), SPAN_ARGS(suggestion.best));
    }
    return FAULT(reader, node,
                 "unknown key part \"%.*s\"; the parts are ip, global, user, api_key, tenant, "
                 "route, method, host, path, header:NAME, cookie:NAME, query:NAME, param:NAME, "
                 "claim:NAME and body:FIELD",
                 EXCERPT(word));
}

/* Tokens are cached with just the claims that some limit uses. */
static bool want_claim(struct reader *reader, const struct node *node, struct key_part *part) {
    struct span_list *wanted = &reader->policy->auth.jwt.wanted_claims;
    for (part->claim_index = 0; part->claim_index < wanted->count; part->claim_index++) {
        if (span_equal(wanted->items[part->claim_index], part->name)) {
            return true;
        }
    }
    if (wanted->count == WANTED_CLAIMS_MAX) {
        return FAULT(reader, node, "the limits use more than 64 different claims");
    }
    if (wanted->items == NULL &&
        (wanted->items = reader_alloc(reader, node, WANTED_CLAIMS_MAX, sizeof(span))) == NULL) {
        return false;
    }
    wanted->items[wanted->count++] = part->name;
    return true;
}

static bool is_hop_by_hop(span name) {
    static const char *const names[] = {"Connection",         "Expect",
                                        "HTTP2-Settings",     "Keep-Alive",
                                        "Proxy-Authenticate", "Proxy-Authorization",
                                        "Proxy-Connection",   "TE",
                                        "Transfer-Encoding",  "Upgrade"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (span_equal_folded(name, span_of(names[i]))) {
            return true;
        }
    }
    return false;
}

static bool build_part(struct reader *reader, const struct node *node, span word, span name,
                       struct key_part *part) {
    if (!find_kind(reader, node, word, &part->kind)) {
        return false;
    }
    const char *kind = kind_names[part->kind];
    if (part->kind < PART_HEADER && name.length > 0) {
        return FAULT(reader, node, "%s takes no name; write just %s", kind, kind);
    }
    if (part->kind >= PART_HEADER && name.length == 0) {
        return FAULT(reader, node, "%s needs a name: write %s:NAME", kind, kind);
    }
    if (!identity_text_is_sound(name) ||
        ((part->kind == PART_HEADER || part->kind == PART_COOKIE) && !is_http_token(name))) {
        return FAULT(reader, node, "no %s can be named \"%.*s\"; list several parts as [a, b]",
                     kind, EXCERPT(name));
    }
    if (part->kind == PART_HEADER && is_hop_by_hop(name)) {
        return FAULT(reader, node,
                     "%.*s belongs to the connection, and no limit sees it; use another part, or a "
                     "route of its own",
                     EXCERPT(name));
    }
    const size_t size = strlen(kind) + name.length + 2;
    struct text label = text_over(reader_alloc(reader, node, size, 1), size);
    if (label.data == NULL) {
        return false;
    }
    text_printf(&label, "%s%s%.*s", kind, name.length > 0 ? ":" : "", SPAN_ARGS(name));
    part->label = text_span(&label);
    part->name = span_after(part->label, label.length - name.length);
    if (part->kind == PART_HEADER && span_equal_folded(name, SPAN("host"))) {
        part->kind = PART_HOST;
    }
    return part->kind != PART_CLAIM || want_claim(reader, node, part);
}

static bool read_part(struct reader *reader, const struct node *node, const struct setting *setting,
                      struct key_part *part) {
    /* With a space after the colon, YAML reads header: NAME as a map. */
    if (node->kind == NODE_MAP && node->count == 1 && node_value(node, 0)->kind == NODE_TEXT) {
        return build_part(reader, node, node_key(node, 0)->text,
                          span_trim(node_value(node, 0)->text), part);
    }
    if (node->kind != NODE_TEXT) {
        return reject_value(reader, node, setting, "a part of the request");
    }
    span name = node->text;
    const span word = span_trim(span_cut(&name, ':'));
    return build_part(reader, node, word, span_trim(name), part);
}

bool read_key(struct reader *reader, const struct node *value, const struct setting *setting,
              void *field) {
    struct key_parts *key = field;
    const struct items items = items_of(value);
    if (items.count == 0 || items.count > KEY_PARTS_MAX) {
        return reject_value(reader, value, setting, "from 1 to 8 parts");
    }
    struct key_part *parts = reader_alloc(reader, value, items.count, sizeof *parts);
    *key = (struct key_parts){.items = parts};
    for (size_t i = 0; parts != NULL && i < items.count; i++) {
        key->count += read_part(reader, &items.nodes[i], setting, &parts[key->count]);
    }
    return key->count == items.count;
}

bool read_cost_part(struct reader *reader, const struct node *value, const struct setting *setting,
                    void *field) {
    struct key_part *part = reader_alloc(reader, value, 1, sizeof *part);
    if (part == NULL || !read_part(reader, value, setting, part)) {
        return false;
    }
    if (part->kind < PART_HEADER) {
        return reject_value(reader, value, setting, "a part that can hold a number");
    }
    *(const struct key_part **)field = part;
    return true;
}
