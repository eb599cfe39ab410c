/* Messages for the operator, on standard error. */
#pragma once

#include <stdbool.h>

#include "base/macros.h"

/* Between these two, notices go through a queue and never block. Call both while no other thread
 * can give notice. */
void notices_start(void);
void notices_stop(void);

/* One line, from any thread. Control characters in it are shown as '?'. */
PRINTF_LIKE(1) void notice(const char *format, ...);
