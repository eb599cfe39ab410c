#include "policy/descriptors.h"

#include "policy/policy.h"
#include "policy/route_limits.h"

enum { DESCRIPTORS_MAX = 1000 };

static bool read_entries(struct reader *reader, const struct node *value,
                         const struct setting *setting, void *field) {
    struct policy_descriptor *descriptor = field;
    struct span_list written = {0};
    if (!read_strings(reader, value, setting, &written)) {
        return false;
    }
    if (written.count > DESCRIPTOR_ENTRIES_MAX) {
        return reject_value(reader, value, setting, "at most 16 entries");
    }
    descriptor->entries = reader_alloc(reader, value, written.count, sizeof *descriptor->entries);
    for (size_t i = 0; descriptor->entries != NULL && i < written.count; i++) {
        span rest = written.items[i];
        const span key = span_cut(&rest, '=');
        if (span_trim(key).length == 0) {
            return reject_value(reader, value, setting, "entries of the form KEY or KEY=VALUE");
        }
        descriptor->entries[descriptor->entry_count++] = (struct descriptor_entry){
            span_trim(key), key.length < written.items[i].length ? span_trim(rest) : (span){0}};
    }
    return descriptor->entries != NULL;
}

static bool read_limit(struct reader *reader, const struct node *value,
                       const struct setting *setting, void *field) {
    if (value->kind != NODE_TEXT) {
        return reject_value(reader, value, setting, "the name of one limit");
    }
    const struct policy_limit *limit = read_limit_name(reader, value);
    *(const struct policy_limit **)field = limit;
    if (limit == NULL) {
        return false;
    }
    const enum algorithm algorithm = limit->own.rule.terms.algorithm;
    return (algorithm != ALGORITHM_CONCURRENCY && algorithm != ALGORITHM_LEAKY_BUCKET) ||
           FAULT(reader, value,
                 "Envoy cannot %s, which \"%s\" needs; use another algorithm than %s",
                 algorithm == ALGORITHM_CONCURRENCY ? "say that a request has ended"
                                                    : "hold a request",
                 limit->name.data, algorithm_name(algorithm));
}

static bool check_key_fits(struct reader *reader, const struct node *definition,
                           const struct policy_descriptor *descriptor) {
    size_t open = 0;
    for (size_t i = 0; i < descriptor->entry_count; i++) {
        open += descriptor->entries[i].value.data == NULL;
    }
    const size_t needed = key_value_count(descriptor->limit);
    return needed == 0 || needed == open ||
           FAULT(
               reader, node_get(definition, "match"),
               "each entry with no =VALUE gives one part of the key of \"%s\", which has %zu, and "
               "this match has %zu; change one of them, or use key: global",
               descriptor->limit->name.data, needed, open);
}

static bool covers(const struct policy_descriptor *earlier, const struct policy_descriptor *later) {
    bool covered =
        span_equal(earlier->domain, later->domain) && earlier->entry_count == later->entry_count;
    for (size_t i = 0; covered && i < earlier->entry_count; i++) {
        const struct descriptor_entry *first = &earlier->entries[i];
        const struct descriptor_entry *second = &later->entries[i];
        covered = span_equal(first->key, second->key) &&
                  (first->value.data == NULL ||
                   (second->value.data != NULL && span_equal(first->value, second->value)));
    }
    return covered;
}

static bool check_reachable(struct reader *reader, const struct node *definition,
                            const struct policy_service *service,
                            const struct policy_descriptor *descriptor) {
    for (size_t i = 0; i < service->descriptor_count; i++) {
        if (covers(&service->descriptors[i], descriptor)) {
            return FAULT(reader, definition,
                         "this can never match: the descriptor for \"%s\" comes first and takes "
                         "its requests; move this one above it, or remove it",
                         service->descriptors[i].limit->name.data);
        }
    }
    return true;
}

bool read_descriptors(struct reader *reader, const struct node *value,
                      const struct setting *setting, void *field) {
    static const struct setting settings[] = {
        {SETTING(struct policy_descriptor, domain, read_string), .example = "edge",
         .required = true},
        {.name = "match", .read = read_entries, .example = "[remote_address]", .required = true},
        {SETTING(struct policy_descriptor, limit, read_limit), .example = "per-ip",
         .required = true},
        {0},
    };
    struct policy_service *service = field;
    const struct items items = items_of(value);
    if (items.count == 0 || items.count > DESCRIPTORS_MAX) {
        return reject_value(reader, value, setting, "a list of 1 to 1000 descriptors");
    }
    service->descriptors = reader_alloc(reader, value, items.count, sizeof *service->descriptors);
    for (size_t i = 0; service->descriptors != NULL && i < items.count; i++) {
        const struct node *definition = &items.nodes[i];
        struct policy_descriptor descriptor = {0};
        if (read_settings(reader, definition, "a descriptor", settings, &descriptor) &&
            check_key_fits(reader, definition, &descriptor) &&
            check_reachable(reader, definition, service, &descriptor)) {
            service->descriptors[service->descriptor_count++] = descriptor;
        }
    }
    return service->descriptor_count == items.count;
}
