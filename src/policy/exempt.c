#include "policy/exempt.h"

/* The kinds of client that an entry can stand for. */
enum { ADDRESS = 1, USER = 2, TENANT = 4, API_KEY = 8, ANY_KIND = 15 };

struct gathering {
    struct exemptions *exempt;
    struct address_range *ranges;
    size_t range_count;
};

static unsigned kind_named(span word) {
    static const char *const names[] = {"ip", "user", "tenant", "api_key"};
    for (unsigned i = 0; i < COUNT_OF(names); i++) {
        if (span_equal_folded(span_trim(word), span_of(names[i]))) {
            return 1U << i;
        }
    }
    return 0;
}

/* A mistyped address must not pass for a user's name. */
static bool resembles_address(span text) {
    size_t dots = 0;
    size_t colons = 0;
    size_t letters = 0;
    for (size_t i = 0; i < text.length; i++) {
        const char c = text.data[i];
        if (ascii_hex_value(c) < 0 && strchr(".:/-* ", c) == NULL) {
            return false;
        }
        dots += c == '.';
        colons += c == ':';
        letters += ascii_hex_value(c) > 9;
    }
    return colons >= 2 || (dots >= 2 && letters == 0);
}

static bool add_name(struct reader *reader, const struct node *node, struct name_index *names,
                     span name) {
    return name_index_find(names, name) != NULL || reader_index(reader, node, names, name, names);
}

static bool add_entry(struct reader *reader, const struct node *node, unsigned kinds, span text,
                      struct gathering *gathering) {
    struct exemptions *exempt = gathering->exempt;
    exempt->count++;
    if (kinds == ADDRESS || (kinds == ANY_KIND && resembles_address(text))) {
        return address_range_parse(text, &gathering->ranges[gathering->range_count++]) ||
               FAULT(reader, node, "\"%.*s\" is not an address or a range, such as 10.0.0.0/8",
                     EXCERPT(text));
    }
    if (text.length == 0) {
        return FAULT(reader, node, "an exemption needs an address or a name");
    }
    return reader_copy(reader, node, text, &text) &&
           ((kinds & USER) == 0 || add_name(reader, node, &exempt->users, text)) &&
           ((kinds & TENANT) == 0 || add_name(reader, node, &exempt->tenants, text)) &&
           ((kinds & API_KEY) == 0 || add_name(reader, node, &exempt->api_keys, text));
}

static bool read_entry(struct reader *reader, const struct node *node,
                       const struct setting *setting, struct gathering *gathering) {
    /* With a space after the colon, YAML reads user: ann as a map. */
    if (node->kind == NODE_MAP && node->count == 1 && node_value(node, 0)->kind == NODE_TEXT &&
        kind_named(node_key(node, 0)->text) != 0) {
        return add_entry(reader, node, kind_named(node_key(node, 0)->text),
                         span_trim(node_value(node, 0)->text), gathering);
    }
    if (node->kind != NODE_TEXT) {
        return reject_value(reader, node, setting, "addresses and names");
    }
    span name = node->text;
    const unsigned kind = kind_named(span_cut(&name, ':'));
    return kind != 0 && name.length > 0
               ? add_entry(reader, node, kind, span_trim(name), gathering)
               : add_entry(reader, node, ANY_KIND, span_trim(node->text), gathering);
}

bool read_exemptions(struct reader *reader, const struct node *value, const struct setting *setting,
                     void *field) {
    const struct items items = items_of(value);
    struct gathering gathering = {
        .exempt = field,
        .ranges = arena_calloc(&reader->scratch, items.count, sizeof *gathering.ranges)};
    if (gathering.ranges == NULL) {
        return FAULT(reader, value, "out of memory");
    }
    bool sound = true;
    for (size_t i = 0; i < items.count; i++) {
        sound &= read_entry(reader, &items.nodes[i], setting, &gathering);
    }
    return sound && (address_set_build(&gathering.exempt->addresses, reader->arena,
                                       gathering.ranges, gathering.range_count) ||
                     FAULT(reader, value, "out of memory"));
}
