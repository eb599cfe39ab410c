#include "office.h"

#include <stdlib.h>

#include "limit/redis/script.h"
#include "limit/redis/wire.h"

enum { TIMEOUT_MAX_MS = 3600 * 1000 };

void office_release(struct office *office) {
    if (office != NULL && --office->references == 0) {
        teller_free(office->teller);
        fleet_free(office->fleet);
        free(office);
    }
}

static void keep_notice(void *context, const char *sentence) {
    struct office *office = context;
    text_add(&office->notices, span_of(sentence));
    text_add_char(&office->notices, '\n');
}

/* JavaScript asks for commands after each call that may have made some. */
static void ignore_work(void *context) {
    (void)context;
}

static struct fleet_settings read_settings(struct call *call) {
    struct fleet_settings settings = {.on_notice = keep_notice};
    struct error error;
    settings.prefix = call_has(call) ? call_text(call) : SPAN(FLEET_DEFAULT_PREFIX);
    settings.timeout_ns = call_has(call)
                              ? (int64_t)call_whole(call, TIMEOUT_MAX_MS) * MILLISECOND_NS
                              : FLEET_DEFAULT_TIMEOUT_NS;
    settings.on_failure = (enum on_failure)call_whole(call, ON_FAILURE_DENY);
    settings.cluster = call_whole(call, true);
    if (!fleet_check_prefix(settings.prefix, &error)) {
        call_fail(call, "prefix", error.message);
    }
    return settings;
}

napi_value js_create_office(struct call *call) {
    struct fleet_settings settings = read_settings(call);
    struct office *office = call->failed ? NULL : calloc(1, sizeof *office);
    if (office == NULL) {
        return call_out_of_memory(call);
    }
    office->references = 1;
    office->notices = text_over(office->notice_bytes, sizeof office->notice_bytes);
    list_init(&office->decided);
    settings.context = office;
    office->fleet = fleet_new(&settings);
    office->teller = office->fleet == NULL ? NULL : teller_new(office->fleet, ignore_work, NULL);
    const uint32_t number =
        office->teller == NULL ? 0 : handles_add(&call->addon->handles, HANDLE_OFFICE, office);
    if (number == 0) {
        office_release(office);
        return call_out_of_memory(call);
    }
    return call_make_number(call, number);
}

napi_value js_free_office(struct call *call) {
    office_release(call_surrender(call, HANDLE_OFFICE));
    return NULL;
}

napi_value js_tick(struct call *call) {
    struct office *office = call_object(call, HANDLE_OFFICE);
    if (office != NULL) {
        teller_tick(office->teller, addon_now(call->addon));
    }
    return NULL;
}

napi_value js_due_in(struct call *call) {
    const struct office *office = call_object(call, HANDLE_OFFICE);
    if (office == NULL) {
        return NULL;
    }
    const int64_t wait_ns = teller_due_ns(office->teller) - addon_now(call->addon).monotonic_ns;
    return call_make_number(call, whole_milliseconds(wait_ns > 0 ? wait_ns : 0));
}

napi_value js_take_notices(struct call *call) {
    struct office *office = call_object(call, HANDLE_OFFICE);
    if (office == NULL || office->notices.length == 0) {
        return NULL;
    }
    const span notices = text_span(&office->notices);
    office->notices = text_over(office->notice_bytes, sizeof office->notice_bytes);
    return call_make_text(call, span_first(notices, notices.length - 1));
}

static void dispatch_free(struct dispatch *dispatch) {
    office_release(dispatch->office);
    free(dispatch);
}

void dispatch_fail(struct dispatch *dispatch, bool may_have_run, span why, struct instant now) {
    teller_failed(dispatch->office->teller, dispatch->command, may_have_run, why, now);
    dispatch_free(dispatch);
}

napi_value js_next_command(struct call *call) {
    struct office *office = call_object(call, HANDLE_OFFICE);
    const struct instant now = addon_now(call->addon);
    struct command *command = office == NULL ? NULL : teller_next_command(office->teller, now);
    if (command == NULL) {
        return NULL;
    }
    struct dispatch *dispatch = malloc(sizeof *dispatch);
    const uint32_t number =
        dispatch == NULL ? 0 : handles_add(&call->addon->handles, HANDLE_COMMAND, dispatch);
    if (number == 0) {
        free(dispatch);
        teller_failed(office->teller, command, false, SPAN("out of memory"), now);
        return NULL;
    }
    *dispatch = (struct dispatch){office, command};
    office->references++;
    return call_make_number(call, number);
}

napi_value js_command_keys(struct call *call) {
    const struct dispatch *dispatch = call_object(call, HANDLE_COMMAND);
    if (dispatch == NULL) {
        return NULL;
    }
    const struct command *command = dispatch->command;
    const size_t size = command->key_count * (WIRE_NAME_MAX + 1);
    struct text keys = text_over(arena_alloc(&call->arena, size), size);
    if (keys.data == NULL) {
        return call_out_of_memory(call);
    }
    for (size_t i = 0; i < command->key_count; i++) {
        text_add(&keys, i == 0 ? SPAN("") : SPAN("\0"));
        text_add(&keys, command->keys[i]);
    }
    return call_make_text(call, text_span(&keys));
}

napi_value js_command_argument(struct call *call) {
    const struct dispatch *dispatch = call_object(call, HANDLE_COMMAND);
    return dispatch == NULL ? NULL : call_make_bytes(call, dispatch->command->argument);
}

napi_value js_command_expired(struct call *call) {
    const struct dispatch *dispatch = call_object(call, HANDLE_COMMAND);
    return dispatch == NULL ? NULL : call_make_number(call, command_has_expired(dispatch->command));
}

napi_value js_command_answered(struct call *call) {
    struct dispatch *dispatch = call_surrender(call, HANDLE_COMMAND);
    if (dispatch != NULL) {
        teller_answered(dispatch->office->teller, dispatch->command, call_bytes(call),
                        addon_now(call->addon));
        dispatch_free(dispatch);
    }
    return NULL;
}

napi_value js_command_failed(struct call *call) {
    struct dispatch *dispatch = call_surrender(call, HANDLE_COMMAND);
    if (dispatch != NULL) {
        const bool may_have_run = call_whole(call, true);
        dispatch_fail(dispatch, may_have_run, call_text(call), addon_now(call->addon));
    }
    return NULL;
}

napi_value js_script(struct call *call) {
    return call_make_bytes(call, redis_script());
}
