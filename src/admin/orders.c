#include "admin/orders.h"

#include "admin/handlers.h"
#include "pipeline/key_text.h"
#include "runtime/order_json.h"

const struct policy_limit *find_limit(struct admin_call *call, span name) {
    const struct policy_limits *limits = &call->policy->limits;
    const struct policy_limit *limit = name_index_find(&limits->by_name, name);
    struct suggestion suggestion = {.written = name};
    for (size_t i = 0; limit == NULL && i < limits->count; i++) {
        suggestion_offer(&suggestion, limits->items[i].name);
    }
    if (limit == NULL && suggestion.best.length > 0) {
        admin_refuse(call, 404, "No limit is named \"%.*s\"; did you mean \"%s\"?", EXCERPT(name),
                     suggestion.best.data);
    } else if (limit == NULL) {
        admin_refuse(call, 404, "No limit is named \"%.*s\"", EXCERPT(name));
    }
    return limit;
}

static bool read_expiry(struct admin_call *call, struct order *order) {
    const json_t *written = json_object_get(call->body, "for");
    struct error error;
    int64_t duration_ns = 0;
    order->expires_ms = ORDER_FOREVER;
    if (written == NULL || json_is_null(written)) {
        return true;
    }
    if (json_is_string(written) && !duration_parse(json_text(written), &duration_ns, &error)) {
        return REFUSED(call, 400, "for: %s", error.message);
    }
    if (duration_ns < MILLISECOND_NS) {
        return REFUSED(call, 400, "for must be a duration above zero, such as \"2h\"");
    }
    order->expires_ms = order_desk_now_ms(&call->runtime->desk) + duration_ns / MILLISECOND_NS;
    return true;
}

static bool submit(struct admin_call *call, struct order *order) {
    char author[ADMIN_AUTHOR_MAX];
    const char *problem = order_desk_place(&call->runtime->desk, order, admin_author(call, author));
    return problem == NULL || REFUSED(call, 503, "%s", problem);
}

bool place_order(struct admin_call *call, struct order *order) {
    const json_t *written = json_object_get(call->body, "reason");
    const span reason = span_trim(json_text(written));
    if ((written != NULL && !json_is_string(written)) || reason.length > ORDER_REASON_MAX ||
        !is_plain_text(reason)) {
        return REFUSED(call, 400, "reason must be one line of up to 200 bytes");
    }
    snprintf(order->reason, sizeof order->reason, "%.*s", SPAN_ARGS(reason));
    return read_expiry(call, order) && submit(call, order);
}

bool lift_order(struct admin_call *call, uint64_t id, struct order *lifted) {
    const struct order_desk *desk = &call->runtime->desk;
    const struct order *order = order_book_entry(desk->book, id);
    if (order == NULL || !order_is_in_force(order, order_desk_now_ms(desk))) {
        return REFUSED(call, 404, "No such override or ban is in force");
    }
    *lifted = *order;
    struct order ended = *order;
    ended.expires_ms = 0;
    return submit(call, &ended);
}

void handle_order_delete(struct admin_call *call) {
    uint64_t id = 0;
    struct order lifted;
    if (!order_id_parse(call->tail, &id)) {
        admin_refuse(call, 404, "An id has 16 hexadecimal digits, as in the list");
    } else if (lift_order(call, id, &lifted)) {
        admin_answer_json(call, 200, order_to_json(&lifted));
    }
}

static int compare_newest_first(const void *a, const void *b) {
    const int64_t left = (*(const struct order *const *)a)->changed_ms;
    const int64_t right = (*(const struct order *const *)b)->changed_ms;
    return (left < right) - (left > right);
}

static void list_orders(struct admin_call *call, bool overrides) {
    const struct order_book *book = call->runtime->desk.book;
    const struct order **chosen = arena_calloc(call->arena, book->count, sizeof(struct order *));
    json_t *list = chosen != NULL ? json_array() : NULL;
    size_t count = 0;
    for (size_t i = 0; list != NULL && i < book->count; i++) {
        const struct order *order = &book->orders[i];
        if ((order->kind == ORDER_OVERRIDE) == overrides &&
            order_is_in_force(order, book->as_of_ms)) {
            chosen[count++] = order;
        }
    }
    if (count > 0) {
        qsort(chosen, count, sizeof(struct order *), compare_newest_first);
    }
    for (size_t i = 0; i < count; i++) {
        json_array_append_new(list, order_to_json(chosen[i]));
    }
    admin_answer_json(call, 200, json_pack("{so}", overrides ? "overrides" : "bans", list));
}

void handle_overrides(struct admin_call *call) {
    list_orders(call, true);
}

void handle_bans_get(struct admin_call *call) {
    list_orders(call, false);
}
