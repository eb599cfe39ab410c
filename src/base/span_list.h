/* An array of spans with its length. */
#pragma once

#include "base/span.h"

struct span_list {
    span *items;
    size_t count;
};
