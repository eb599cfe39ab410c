/* One request's way through the gateway. It lives in the request's arena. */
#pragma once

#include "gateway/settlement.h"
#include "upstream/call.h"

enum exchange_stage {
    EXCHANGE_DECIDING,   /* with the pipeline, held by it, or waiting for a slot */
    EXCHANGE_INSPECTING, /* reading a body that a limit needs */
    EXCHANGE_CALLING,    /* waiting for the upstream's answer */
    EXCHANGE_RELAYING,   /* that answer's head is sent */
};

struct exchange {
    struct request *request;
    struct worker *worker;
    enum exchange_stage stage;
    struct instant arrival;
    struct timer stall;
    bool awaits_client; /* the next move is the client's: more of its body */
    bool body_ended;
    bool is_tunnel;
    struct buffer *inspected; /* the body so far, until it is forwarded */
    struct fields trailers;   /* of that body */

    struct settlement *settlement; /* NULL if the response cannot change the charge */

    struct slot *slot; /* NULL unless the upstream has a max_concurrency */

    /* For the log. */
    unsigned status;
    uint64_t body_bytes;
    const char *error;
    bool refunded;
    span request_id;

    /* These start uninitialised. */
    char request_id_bytes[REQUEST_ID_LENGTH];
    struct passage passage;
    struct head forwarded;
    struct call call; /* from EXCHANGE_CALLING on */
};

/* exchange.c: the start, and the ends. */

/* Sends the pipeline's answer, and finishes. */
void exchange_answer(struct exchange *exchange);

/* Answers with an error of the gateway's if no answer has begun, and finishes. `detail` is for the
 * log only. */
void exchange_fail(struct exchange *exchange, unsigned status, const char *message,
                   const char *detail);

/* Every request ends here: its waits are cancelled, its charge is settled, and it is logged. */
void exchange_finish(struct exchange *exchange);

/* Something has moved: the stall timeout starts again. */
void exchange_note_progress(struct exchange *exchange);

/* The pipeline's fields for the response, and the request's id. Empty when memory has run out. */
struct fields exchange_own_fields(struct exchange *exchange, struct fields pipeline_fields);

/* inspection.c: reading a body for the pipeline. */
void inspection_start(struct exchange *exchange);
void inspection_add(struct exchange *exchange, span bytes);
void inspection_end(struct exchange *exchange, struct fields trailers);
void inspection_release(struct exchange *exchange);

/* admit.c: the upstream's gate. */

/* Starts the relay, now or after a wait, or sheds the request. */
void admit(struct exchange *exchange);

/* The upstream has answered or, with NULL, failed to. */
void admit_note_answer(struct exchange *exchange, const struct head *response);

void admit_note_client_gone(struct exchange *exchange);

void admit_end(struct exchange *exchange);

/* relay.c: calling the upstream, and passing bodies both ways. */
void relay_start(struct exchange *exchange);
void relay_request_data(struct exchange *exchange, span bytes);
void relay_request_end(struct exchange *exchange, struct fields trailers);

/* exchange_log.c */
void exchange_log(const struct exchange *exchange);
