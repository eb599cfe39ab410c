/* Where a request's time goes, for the meters. */
#include "runtime/passage.h"

/* The time that a client takes to send a body is not our own, so such a request is left out. */
void passage_note_verdict(struct passage *passage, enum pipeline_step step) {
    const struct meters *meters = passage->view->generation->meters;
    const struct pipeline *pipeline = &passage->pipeline;
    const struct worker *worker = passage->worker;
    if (meters == NULL || step == PIPELINE_NEEDS_BODY) {
        return;
    }
    if (pipeline->body.length == 0 && !pipeline->body_too_large) {
        meters_note_own_time(meters, worker->index, passage->since_ns + pipeline->delay_ns,
                             worker->loop->now.monotonic_ns);
    }
    if (step == PIPELINE_ANSWER && pipeline->outcome == REQUEST_ALLOWED) {
        meters_note_time(meters, worker->index, TIMING_HELD, pipeline->delay_ns);
    }
    passage->since_ns = worker->loop->now.monotonic_ns;
}

void passage_note_call(struct passage *passage) {
    const struct meters *meters = passage->view->generation->meters;
    const int64_t now_ns = passage->worker->loop->now.monotonic_ns;
    if (meters != NULL) {
        meters_note_time(meters, passage->worker->index, TIMING_HELD,
                         passage->pipeline.delay_ns + now_ns - passage->since_ns);
        passage->since_ns = now_ns;
    }
}

void passage_note_answer(const struct passage *passage, bool is_error) {
    const struct meters *meters = passage->view->generation->meters;
    const struct worker *worker = passage->worker;
    if (meters != NULL) {
        meters_note_flow(meters, worker->index, passage->pipeline.route,
                         is_error ? FLOW_UPSTREAM_ERROR : FLOW_UPSTREAM_OK);
        meters_note_time(meters, worker->index, TIMING_UPSTREAM,
                         worker->loop->now.monotonic_ns - passage->since_ns);
    }
}
