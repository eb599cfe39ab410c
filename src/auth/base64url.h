/* The base64 of RFC 7515: URL-safe, and with no padding. */
#pragma once

#include "base/arena.h"

/* Refuses every other spelling of the same bytes. Fails too when memory has run out. */
MUST_USE bool base64url_decode(span text, struct arena *arena, span *bytes);
