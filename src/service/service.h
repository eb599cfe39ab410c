/* The decision service: the handlers for the listeners of a policy's `service` section. */
#pragma once

#include "runtime/board.h"

/* NULL when memory has run out. It must outlive the workers. */
struct worker_guest *service_new(void);
void service_free(struct worker_guest *guest);
