/* The character classes of RFC 9110. Each function counts the leading bytes that belong. */
#pragma once

#include "base/span.h"

/* Methods and field names. */
size_t token_length(span text);

/* Field values and reason phrases: anything but controls, of which only tab is allowed. */
size_t value_length(span text);

/* Request targets: no controls, spaces or fragment. */
size_t target_length(span text);

/* A name or address with an optional port, or nothing. */
bool is_host(span text);
