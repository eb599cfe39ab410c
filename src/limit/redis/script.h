/* The Lua script that decides in Redis. */
#pragma once

#include "base/span.h"

span redis_script(void);
