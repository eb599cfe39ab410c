/* Reading the upstreams' overload states, and pinning one. */
#include "admin/handlers.h"
#include "observe/notice.h"
#include "pipeline/form.h"

static json_t *describe(const struct admin_call *call, const struct policy_upstream *upstream) {
    const struct gate_status status = gate_status(call->generation->gates[upstream->index]);
    return json_pack(
        "{so ss sb sb so? si sI sI}", "upstream", json_of_text(upstream->name), "state",
        overload_state_word(status.state).data, "pinned", status.pinned, "auto", status.automatic,
        "max_concurrency", status.limit > 0 ? json_integer(status.limit) : NULL, "in_flight",
        status.in_flight, "waiting", (json_int_t)status.waiting, "shed", (json_int_t)status.shed);
}

void handle_overload_get(struct admin_call *call) {
    json_t *upstreams = json_array();
    for (size_t i = 0; i < call->policy->upstreams.count; i++) {
        json_array_append_new(upstreams, describe(call, &call->policy->upstreams.items[i]));
    }
    admin_answer_json(call, 200, json_pack("{so}", "upstreams", upstreams));
}

/* OVERLOAD_STATES lifts the pin. */
static void pin(struct admin_call *call, enum overload_state state) {
    const span name = form_decode(call->tail, false, call->arena);
    const struct policy_upstream *upstream =
        name.data == NULL ? NULL : name_index_find(&call->policy->upstreams.by_name, name);
    if (upstream == NULL) {
        admin_refuse(call, 404, "No upstream is named \"%.*s\"", EXCERPT(name));
        return;
    }
    struct gate *gate = call->generation->gates[upstream->index];
    char author[ADMIN_AUTHOR_MAX];
    gate_pin(gate, state);
    notice("upstream %s is now %s: %s by %s", upstream->name.data,
           overload_state_word(gate_state(gate)).data,
           state == OVERLOAD_STATES ? "unpinned" : "pinned", admin_author(call, author));
    admin_answer_json(call, 200, json_pack("{s[o]}", "upstreams", describe(call, upstream)));
}

void handle_overload_put(struct admin_call *call) {
    const span word = json_text(json_object_get(call->body, "state"));
    if (!admin_body_has_only(call, "state")) {
        return;
    }
    for (enum overload_state state = OVERLOAD_NORMAL; state < OVERLOAD_STATES; state++) {
        if (span_equal_folded(word, overload_state_word(state))) {
            pin(call, state);
            return;
        }
    }
    admin_refuse(call, 400, "The state must be normal, strained or severe");
}

void handle_overload_delete(struct admin_call *call) {
    pin(call, OVERLOAD_STATES);
}
