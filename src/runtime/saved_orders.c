#include "runtime/saved_orders.h"

#include "observe/notice.h"
#include "runtime/order_json.h"

#define BLOB_NAME SPAN("orders-1")

bool saved_orders_keep(struct saved_state *saved, const struct order_book *book) {
    json_t *list = json_array();
    bool whole = true;
    for (size_t i = 0; whole && i < book->count; i++) {
        whole = json_array_append_new(list, order_to_json(&book->orders[i])) == 0;
    }
    char *text = whole ? json_dumps(list, JSON_COMPACT) : NULL;
    json_decref(list);
    const bool kept = text != NULL && saved_state_keep(saved, BLOB_NAME, span_of(text));
    free(text);
    return kept;
}

bool saved_orders_read(const struct saved_state *saved, struct order **orders, size_t *count) {
    const span blob = saved_state_blob(saved, BLOB_NAME);
    json_t *list = blob.length > 0 ? json_loadb(blob.data, blob.length, 0, NULL) : json_array();
    *orders = orders_from_json(list, count);
    if (*orders != NULL && (list == NULL || *count < json_array_size(list))) {
        notice("some saved overrides or bans cannot be read, and are left out");
    }
    json_decref(list);
    return *orders != NULL;
}
