/* An allocator for one thread's nghttp2 sessions, which allocate several small blocks a request. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "base/recycler.h"

enum { H2_MEMORY_CLASSES = 6 };

struct h2_memory {
    nghttp2_mem allocator;
    struct recycler classes[H2_MEMORY_CLASSES];
};

void h2_memory_init(struct h2_memory *memory);
void h2_memory_empty(struct h2_memory *memory);
