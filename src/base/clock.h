/* The two clocks. Everything that decides takes time as an argument instead of reading these. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND_NS INT64_C(1000)
#define MILLISECOND_NS INT64_C(1000000)
#define SECOND_NS INT64_C(1000000000)

struct instant {
    int64_t monotonic_ns; /* measures elapsed time */
    int64_t wall_ns;      /* since the Unix epoch; it places window edges, and may step */
};

static inline int64_t clock_read_ns(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND_NS + time.tv_nsec;
}

static inline struct instant clock_now(void) {
    return (struct instant){clock_read_ns(CLOCK_MONOTONIC), clock_read_ns(CLOCK_REALTIME)};
}
