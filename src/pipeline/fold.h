/* The one spelling of a name that a person typed. */
#pragma once

#include "base/arena.h"

/*
 * Without white space at either end, and with letter case folded in every script. Bytes that are
 * not UTF-8 stay as they are. Its data is NULL when memory has run out.
 */
span fold_name(span text, struct arena *arena);
