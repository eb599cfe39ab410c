/* The two halves of serving HTTP/1: reading requests, and the stream that answers each. */
#pragma once

#include "http/connection.h"

/* An unread body of up to this size is skipped, to keep the connection. */
enum { DISCARDED_BODY_MAX = 1024 * 1024 };

extern const struct stream_methods h1_response_methods;

/* Finds out whether a client that has stopped sending is still there to read. */
void h1_probe(struct connection *connection);
