#include "pipeline/pipeline.h"

#include "pipeline/stages.h"
#include "policy/path.h"

enum stage { STAGE_ARRIVE, STAGE_IDENTIFY, STAGE_CHARGE, STAGE_JUDGE, STAGE_DONE };

#define DENIAL(code, text)                                                                         \
    { .status = (code), .outcome = REQUEST_DENIED, .message = (text) }

static const struct pipeline_problem not_a_path =
    DENIAL(400, "The request target must be a path that starts with a slash");
static const struct pipeline_problem fragmented =
    DENIAL(400, "The request target holds a #; write it as %23");
static const struct pipeline_problem hidden_dots =
    DENIAL(400, "The path hides a dot segment behind %2F, %5C, a backslash or a semicolon");
static const struct pipeline_problem hidden_route =
    DENIAL(400, "The path hides another route's behind %2F, %5C or a backslash");
static const struct pipeline_problem address_denied =
    DENIAL(403, "Requests from this address are not allowed");
static const struct pipeline_problem origin_denied =
    DENIAL(403, "Requests from this origin are not allowed");
static const struct pipeline_problem no_route = DENIAL(404, "No route matches this request");

static const struct pipeline_problem store_away = {.status = 503,
                                                   .outcome = REQUEST_SHED,
                                                   .message = "The rate limit store is unavailable",
                                                   .retry_after_s = 1};
const struct pipeline_problem banned = DENIAL(403, "This client is banned");

static const struct identity nobody;

void pipeline_start(struct pipeline *pipeline, const struct policy *policy, struct arena *arena) {
    pipeline->policy = policy;
    pipeline->arena = arena;
    pipeline->body = SPAN("");
    pipeline->body_too_large = false;
    pipeline->verdict = VERDICT_ALLOWED;
    pipeline->outcomes = NULL;
    pipeline->route = NULL;
    pipeline->target = pipeline->request.target;
    pipeline->identity = &nobody;
    pipeline->checks = NULL;
    pipeline->check_count = 0;
    pipeline->outcome = REQUEST_ALLOWED;
    pipeline->status = 0;
    pipeline->described = NULL;
    pipeline->numbers = NULL;
    pipeline->shadow_refuser = NULL;
    pipeline->delay_ns = 0;
    pipeline->stage = STAGE_ARRIVE;
    pipeline->asked_for_keys = false;
    pipeline->verified = false;
    pipeline->path = SPAN("");
    pipeline->pattern = NULL;
    pipeline->problem = NULL;
    find_client(pipeline);
}

static enum pipeline_step answer(struct pipeline *pipeline, unsigned status,
                                 enum request_outcome outcome) {
    pipeline->stage = STAGE_DONE;
    pipeline->status = status;
    pipeline->outcome = outcome;
    return PIPELINE_ANSWER;
}

static enum pipeline_step turn_away(struct pipeline *pipeline,
                                    const struct pipeline_problem *problem) {
    pipeline->problem = problem;
    return answer(pipeline, problem->status, problem->outcome);
}

void pipeline_fail(struct pipeline *pipeline, unsigned status, enum request_outcome outcome,
                   const char *message, unsigned retry_after_s) {
    const struct pipeline_problem problem = {
        .status = status, .outcome = outcome, .retry_after_s = retry_after_s};
    const span text = span_of(message);
    pipeline->described = NULL;
    pipeline->numbers = NULL;
    turn_away(pipeline, problem_saying(pipeline->arena, problem, &text, 1));
}

static const struct pipeline_problem *resolve_irregular(struct pipeline *pipeline, span path) {
    const span query = span_after(pipeline->target, path.length);
    char *buffer = arena_alloc(pipeline->arena, pipeline->target.length + path.length);
    span resolved = {0};
    if (buffer == NULL) {
        return &out_of_memory;
    }
    if (!path_resolve(path, buffer, &resolved)) {
        return &hidden_dots;
    }
    memcpy(buffer + resolved.length, query.data, query.length);
    pipeline->target = (span){buffer, resolved.length + query.length};
    pipeline->path = path_normalise(resolved, buffer + pipeline->target.length);
    return NULL;
}

static const struct pipeline_problem *resolve_target(struct pipeline *pipeline) {
    span path = {0};
    if (pipeline->target.length == 0 || pipeline->target.data[0] != '/') {
        return &not_a_path;
    }
    const enum path_form form = path_survey(pipeline->target, &path);
    if (form == PATH_PLAIN) {
        pipeline->path = span_first(path, path.length - (path.data[path.length - 1] == '/'));
        return NULL;
    }
    return form == PATH_IRREGULAR ? resolve_irregular(pipeline, path) : &fragmented;
}

/* Flask and Django route /auth%2Flogin as /auth/login, and Express does not, so neither route is
 * safe to take. A slash that stays within parameters, or below a star, spells no other route. */
static const struct pipeline_problem *check_hidden_slashes(const struct pipeline *pipeline) {
    char *buffer = arena_alloc(pipeline->arena, pipeline->path.length);
    if (buffer == NULL) {
        return &out_of_memory;
    }
    size_t shared_segments = 0;
    const struct route_pattern *other = route_index_match(
        &pipeline->policy->routes.index, pipeline->request.method, pipeline->request.host,
        path_divide(pipeline->path, buffer, &shared_segments));
    if (other == NULL || other->route == pipeline->pattern->route) {
        return NULL;
    }
    for (size_t i = shared_segments; i < other->segment_count; i++) {
        if (other->parameters[i].length == 0) {
            return &hidden_route;
        }
    }
    return NULL;
}

static const struct pipeline_problem *find_route(struct pipeline *pipeline) {
    const struct pipeline_problem *problem = resolve_target(pipeline);
    if (problem != NULL) {
        return problem;
    }
    pipeline->pattern = route_index_match(&pipeline->policy->routes.index, pipeline->request.method,
                                          pipeline->request.host, pipeline->path);
    if (pipeline->pattern == NULL) {
        return &no_route;
    }
    /* A plain path, which is used in place, has no escape or backslash. */
    if (pipeline->path.data != pipeline->request.target.data && path_hides_slash(pipeline->path) &&
        (problem = check_hidden_slashes(pipeline)) != NULL) {
        return problem;
    }
    pipeline->route = pipeline->pattern->route;
    return address_rules_admit(&pipeline->route->ip, client_address(pipeline)) ? NULL
                                                                               : &address_denied;
}

/* The end of a request that every limit has let through, or that had none. */
static enum pipeline_step conclude(struct pipeline *pipeline) {
    const struct policy_response *respond = pipeline->route->respond;
    if (pipeline->problem != NULL) {
        pipeline->delay_ns = 0;
        return turn_away(pipeline, pipeline->problem);
    }
    pipeline->stage = STAGE_DONE;
    pipeline->status = respond != NULL ? respond->status : 0;
    return pipeline->delay_ns > 0 ? PIPELINE_NEEDS_WAIT
           : respond != NULL      ? PIPELINE_ANSWER
                                  : PIPELINE_FORWARD;
}

static enum pipeline_step judge(struct pipeline *pipeline) {
    if (pipeline->verdict == VERDICT_NO_MEMORY) {
        return turn_away(pipeline, &out_of_memory);
    }
    if (pipeline->verdict == VERDICT_UNAVAILABLE) {
        return turn_away(pipeline, &store_away);
    }
    int64_t longest_shadow_wait_ns = 0;
    int64_t delay_ns = 0;
    for (size_t i = 0; i < pipeline->check_count; i++) {
        const struct pipeline_check *check = &pipeline->checks[i];
        const struct outcome *outcome = &pipeline->outcomes[i];
        if (check->limit->shadow) {
            if (outcome->retry_after_ns > longest_shadow_wait_ns) {
                longest_shadow_wait_ns = outcome->retry_after_ns;
                pipeline->shadow_refuser = check->limit;
            }
            continue;
        }
        if (pipeline->numbers == NULL || outcome_outranks(outcome, pipeline->numbers)) {
            pipeline->described = check;
            pipeline->numbers = outcome;
        }
        delay_ns = outcome->delay_ns > delay_ns ? outcome->delay_ns : delay_ns;
    }
    if (pipeline->numbers != NULL && !pipeline->numbers->allowed) {
        pipeline->problem = NULL;
        return answer(pipeline, pipeline->described->limit->status, REQUEST_LIMITED);
    }
    pipeline->delay_ns = delay_ns;
    return conclude(pipeline);
}

static const struct order_book *orders_of(const struct pipeline_keyring *keyring) {
    return keyring != NULL ? keyring->orders : NULL;
}

/* At this point a problem is a failed login, which is charged before it is answered. */
static enum pipeline_step charge(struct pipeline *pipeline,
                                 const struct pipeline_keyring *keyring) {
    const struct pipeline_problem *problem =
        list_checks(pipeline, orders_of(keyring), pipeline->problem != NULL);
    if (problem != NULL) {
        pipeline->check_count = 0;
        return turn_away(pipeline, problem);
    }
    pipeline->stage = STAGE_JUDGE;
    return pipeline->check_count > 0 ? PIPELINE_NEEDS_DECISION : conclude(pipeline);
}

static enum pipeline_step admit(struct pipeline *pipeline, const struct pipeline_keyring *keyring,
                                struct instant now) {
    const struct policy_route *route = pipeline->route;
    if (route_identifies(route)) {
        const struct pipeline_problem *problem = identify(pipeline, keyring, now);
        if (problem == &keys_wanted) {
            pipeline->stage = STAGE_IDENTIFY;
            return PIPELINE_NEEDS_KEYS;
        }
        if (problem != NULL && problem->status == 401) {
            pipeline->problem = problem;
            return charge(pipeline, keyring);
        }
        if (problem == NULL) {
            problem = order_book_bans(orders_of(keyring), pipeline->identity) ? &banned
                                                                              : authorize(pipeline);
        }
        if (problem != NULL) {
            return turn_away(pipeline, problem);
        }
    }
    if (route->needs_body && checks_need_body(pipeline)) {
        pipeline->stage = STAGE_CHARGE;
        return PIPELINE_NEEDS_BODY;
    }
    return charge(pipeline, keyring);
}

static enum pipeline_step arrive(struct pipeline *pipeline, const struct pipeline_keyring *keyring,
                                 struct instant now) {
    const struct policy *policy = pipeline->policy;
    if (!address_rules_admit(&policy->ip, client_address(pipeline))) {
        return turn_away(pipeline, &address_denied);
    }
    const struct order_book *orders = orders_of(keyring);
    if (orders != NULL && client_address(pipeline) != NULL &&
        address_set_contains(&orders->addresses, &pipeline->client)) {
        return turn_away(pipeline, &banned);
    }
    /* Preflights are free, so they must not reach the upstream. */
    if (policy->cors.enabled && is_preflight(&pipeline->request)) {
        return allowed_origin(pipeline).length > 0 ? answer(pipeline, 204, REQUEST_ALLOWED)
                                                   : turn_away(pipeline, &origin_denied);
    }
    const struct pipeline_problem *problem = find_route(pipeline);
    return problem != NULL ? turn_away(pipeline, problem) : admit(pipeline, keyring, now);
}

enum pipeline_step pipeline_run(struct pipeline *pipeline, const struct pipeline_keyring *keyring,
                                struct instant now) {
    switch (pipeline->stage) {
    case STAGE_ARRIVE:
        return arrive(pipeline, keyring, now);
    case STAGE_IDENTIFY:
        return admit(pipeline, keyring, now);
    case STAGE_CHARGE:
        return charge(pipeline, keyring);
    case STAGE_JUDGE:
        return judge(pipeline);
    default:
        return pipeline->status != 0 ? PIPELINE_ANSWER : PIPELINE_FORWARD;
    }
}

span request_outcome_word(enum request_outcome outcome) {
    static const span words[] = {
        [REQUEST_ALLOWED] = SPAN_INIT("allowed"),
        [REQUEST_LIMITED] = SPAN_INIT("limited"),
        [REQUEST_SHED] = SPAN_INIT("shed"),
        [REQUEST_DENIED] = SPAN_INIT("denied"),
        [REQUEST_UNAUTHORIZED] = SPAN_INIT("unauthorized"),
    };
    return words[outcome];
}
