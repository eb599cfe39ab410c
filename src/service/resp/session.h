/* A Redis client's connection to the service. */
#pragma once

#include "http/server.h"

void resp_session_start(struct connection *connection);
