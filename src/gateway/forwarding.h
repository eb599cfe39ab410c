/* The head that an upstream gets: the client's, less what a client may not claim, plus what the
 * gateway vouches for. */
#pragma once

#include "http/server.h"
#include "pipeline/pipeline.h"

#define REQUEST_ID_FIELD "X-Request-Id"
#define OVERLOAD_FIELD "X-Overload-State"

/* A proxy's request id if it is fit for a log, else nothing. */
span forwarded_request_id(struct fields fields);

/* Removes the fields that only the gateway may set, in every spelling that an upstream could take
 * for them. A trusted proxy's forwarding fields stay, but for those that are written anew. */
void drop_reserved_fields(struct fields *fields, bool peer_trusted);

/* Fails when memory has run out. */
MUST_USE bool forwarded_head(struct request *request, const struct pipeline *pipeline,
                             span request_id, struct head *head);

/* Sets a field of that head, in place of any that the client sent. There is room for two. */
void replace_forwarded_field(struct head *head, span name, span value);
