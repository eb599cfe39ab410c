/* Which slot of a Redis cluster holds a key. */
#pragma once

#include "base/span.h"

enum { RESP_SLOTS = 16384 };

size_t resp_slot(span key);
