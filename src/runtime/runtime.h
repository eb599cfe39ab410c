/* A running gateway. The calling thread becomes its control thread. */
#pragma once

#include "runtime/generation.h"

struct runtime_settings {
    struct generation *generation;
    enum loop_kind loop_kind;
    /* Called on a worker; worker_of gives that worker. */
    void (*on_request)(struct http_server *server, struct request *request);
};

/* Serves until SIGTERM or SIGINT, and drains. Returns false, after giving notice of why, if it
 * could not start. */
bool runtime_run(const struct runtime_settings *settings);
