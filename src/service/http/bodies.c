#include "service/http/bodies.h"

#include <inttypes.h>
#include <jansson.h>

#include "pipeline/json_scan.h"

struct reading {
    struct arena *arena;
    struct error *error;
};

/* A list of names, and the same for a message. */
struct shape {
    span names[6];
    const char *in_words;
};

enum { LIMIT, KEY, COST, PLAN, CHECKS, WANTS_RECEIPT };
enum { RECEIPT, REAL_COST, REFUND };

#define QUESTION_NAMES SPAN_INIT("limit"), SPAN_INIT("key"), SPAN_INIT("cost"), SPAN_INIT("plan")

static const struct shape question_shape = {{QUESTION_NAMES}, "limit, key, cost and plan"};
static const struct shape check_shape = {
    {QUESTION_NAMES, SPAN_INIT("checks"), SPAN_INIT("receipt")},
    "limit, key, cost, plan, checks and receipt"};
static const struct shape settle_shape = {
    {SPAN_INIT("receipt"), SPAN_INIT("cost"), SPAN_INIT("refund")}, "receipt, cost and refund"};

OUT_OF_LINE static bool unescape(const struct reading *reading, span value, span *text) {
    json_t *string = json_loadb(value.data, value.length, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    *text = string == NULL ? (span){0}
                           : arena_copy(reading->arena, (span){json_string_value(string),
                                                               json_string_length(string)});
    json_decref(string);
    return text->data != NULL || error_set(reading->error, "a string is not valid Unicode");
}

static bool read_text(const struct reading *reading, const char *name, span value, span *text) {
    if (value.length == 0 || value.data[0] != '"') {
        return error_set(reading->error, "\"%s\" must be a string", name);
    }
    *text = (span){value.data + 1, value.length - 2};
    return memchr(text->data, '\\', text->length) == NULL || unescape(reading, value, text);
}

/* Fills `values`, which is zeroed and follows the shape's names. */
static bool read_object(const struct reading *reading, span object, const struct shape *shape,
                        span values[static COUNT_OF(shape->names)]) {
    struct json_tour tour = json_tour_start(object);
    unsigned seen = 0;
    for (span name, value; tour.is_object && json_tour_next(&tour, &name, &value);) {
        if (!read_text(reading, "a name", name, &name)) {
            return false;
        }
        size_t i = 0;
        while (i < COUNT_OF(shape->names) && !span_equal(name, shape->names[i])) {
            i++;
        }
        if (i == COUNT_OF(shape->names) || name.length == 0) {
            return error_set(reading->error, "\"%.*s\" is not a field here; there are %s",
                             EXCERPT(name), shape->in_words);
        }
        if (seen >> i & 1) {
            return error_set(reading->error, "\"%.*s\" is given twice", EXCERPT(name));
        }
        seen |= 1U << i;
        values[i] = value.data[0] == 'n' ? (span){0} : value;
    }
    return (tour.is_object && tour.is_complete) ||
           error_set(reading->error, "expected one valid JSON object, whose fields are %s",
                     shape->in_words);
}

static bool read_cost(const struct reading *reading, span value, uint64_t *cost) {
    /* Some languages write every number with a fraction. */
    if (value.length > 2 && span_equal(span_after(value, value.length - 2), SPAN(".0"))) {
        value.length -= 2;
    }
    return (span_to_u64(value, cost) && *cost <= COUNT_MAX) ||
           error_set(reading->error, "\"cost\" must be a whole number from 0 to %" PRIu64,
                     COUNT_MAX);
}

static bool read_flag(const struct reading *reading, const char *name, span value, bool *flag) {
    *flag = value.length > 0 ? value.data[0] == 't' : *flag;
    return value.length == 0 || value.data[0] == 't' || value.data[0] == 'f' ||
           error_set(reading->error, "\"%s\" must be true or false", name);
}

/* An id is the same key as a number and as a string. */
static bool read_key_value(const struct reading *reading, span value, span *text) {
    uint64_t number = 0;
    *text = value;
    return span_to_u64(value, &number) || read_text(reading, "key", value, text);
}

static bool read_key_values(const struct reading *reading, span value, struct span_list *key) {
    const bool is_list = value.data[0] == '[';
    key->items = arena_alloc(reading->arena, (is_list ? KEY_PARTS_MAX : 1) * sizeof(span));
    if (key->items == NULL) {
        return error_set(reading->error, "out of memory");
    }
    if (!is_list) {
        return read_key_value(reading, value, &key->items[key->count++]);
    }
    struct json_tour tour = json_tour_start(value);
    for (span unnamed, item; json_tour_next(&tour, &unnamed, &item);) {
        if (key->count == KEY_PARTS_MAX) {
            return error_set(reading->error, "a key has at most %d values", KEY_PARTS_MAX);
        }
        if (!read_key_value(reading, item, &key->items[key->count++])) {
            return false;
        }
    }
    return true;
}

static bool read_question(const struct reading *reading, const span *values,
                          const struct policy *policy, struct question *question) {
    span name = {0};
    *question = (struct question){.cost = COST_UNSTATED};
    if (!read_text(reading, "limit", values[LIMIT], &name)) {
        return false;
    }
    question->limit = limit_named(policy, name, reading->error);
    return question->limit != NULL &&
           (values[KEY].length == 0 || read_key_values(reading, values[KEY], &question->key)) &&
           (values[COST].length == 0 || read_cost(reading, values[COST], &question->cost)) &&
           (values[PLAN].length == 0 || read_text(reading, "plan", values[PLAN], &question->plan));
}

static bool read_questions(const struct reading *reading, span list, const struct policy *policy,
                           struct check_body *read) {
    struct json_tour tour = json_tour_start(list);
    for (span unnamed, item; !tour.is_object && json_tour_next(&tour, &unnamed, &item) &&
                             read->count < DECISION_MAX_CHECKS;) {
        span values[COUNT_OF(question_shape.names)] = {0};
        if (!read_object(reading, item, &question_shape, values) ||
            !read_question(reading, values, policy, &read->questions[read->count++])) {
            return false;
        }
    }
    return (read->count > 0 && tour.is_complete) ||
           error_set(reading->error, "\"checks\" must be a list of 1 to %d checks",
                     DECISION_MAX_CHECKS);
}

bool check_body_read(span body, const struct policy *policy, struct arena *arena,
                     struct check_body *read, struct error *error) {
    const struct reading reading = {arena, error};
    span values[COUNT_OF(check_shape.names)] = {0};
    read->wants_receipt = true;
    read->count = 0;
    if (!read_object(&reading, body, &check_shape, values) ||
        !read_flag(&reading, "receipt", values[WANTS_RECEIPT], &read->wants_receipt)) {
        return false;
    }
    if (values[CHECKS].length == 0) {
        return read_question(&reading, values, policy, &read->questions[read->count++]);
    }
    if (values[LIMIT].length + values[KEY].length + values[COST].length + values[PLAN].length > 0) {
        return error_set(error, "with \"checks\", limit, key, cost and plan belong in each check");
    }
    return read_questions(&reading, values[CHECKS], policy, read);
}

static bool read_real_costs(const struct reading *reading, span value, struct wish *wish) {
    struct json_tour tour = json_tour_start(value);
    if (!tour.is_object) {
        wish->costs[0].limit[0] = '\0';
        return read_cost(reading, value, &wish->costs[wish->cost_count++].cost);
    }
    for (span name, cost; json_tour_next(&tour, &name, &cost);) {
        if (!read_text(reading, "a name", name, &name)) {
            return false;
        }
        bool is_new = announced_name_is_valid(name) && wish->cost_count < DECISION_MAX_CHECKS;
        for (size_t i = 0; is_new && i < wish->cost_count; i++) {
            is_new = !span_equal_folded(name, span_of(wish->costs[i].limit));
        }
        if (!is_new) {
            return error_set(reading->error, "\"cost\" takes up to %d names of limits, each once",
                             DECISION_MAX_CHECKS);
        }
        struct real_cost *real = &wish->costs[wish->cost_count++];
        memcpy(real->limit, name.data, name.length);
        real->limit[name.length] = '\0';
        if (!read_cost(reading, cost, &real->cost)) {
            return false;
        }
    }
    return true;
}

bool settle_body_read(span body, struct arena *arena, struct wish *wish, struct error *error) {
    const struct reading reading = {arena, error};
    span values[COUNT_OF(settle_shape.names)] = {0};
    span receipt = {0};
    wish->refund = false;
    wish->cost_count = 0;
    if (!read_object(&reading, body, &settle_shape, values) ||
        !read_text(&reading, "receipt", values[RECEIPT], &receipt) ||
        !read_flag(&reading, "refund", values[REFUND], &wish->refund)) {
        return false;
    }
    if (!receipt_id_parse(receipt, &wish->receipt)) {
        wish->receipt = (struct receipt_id){.worker = WORKERS_MAX};
    }
    if (values[REAL_COST].length > 0 && wish->refund) {
        return error_set(error, "give \"cost\" or \"refund\", not both");
    }
    return values[REAL_COST].length == 0 || read_real_costs(&reading, values[REAL_COST], wish);
}
