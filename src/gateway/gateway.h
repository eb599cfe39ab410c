/* The reverse proxy: the handler for requests on a policy's listeners. */
#pragma once

#include "http/server.h"

void gateway_handle(struct http_server *server, struct request *request);
