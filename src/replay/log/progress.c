#include "replay/log/progress.h"

#include <stdio.h>

#include "base/clock.h"
#include "replay/words.h"

#define REDRAW_NS (100 * MILLISECOND_NS)
#define WIPE_LINE "\r\033[K"

static void draw(const struct progress *progress, uint64_t requests) {
    static const char full[] = "##############################";
    const int width = sizeof full - 1;
    if (progress->total_unknown || progress->done_bytes > progress->total_bytes) {
        fprintf(stderr, WIPE_LINE "%s requests read", grouped(requests).text);
        return;
    }
    const double done = (double)progress->done_bytes / (double)progress->total_bytes;
    fprintf(stderr, WIPE_LINE "[%-*.*s] %3.0f%%  %s requests", width, (int)(done * width), full,
            100 * done, grouped(requests).text);
}

void progress_advance(struct progress *progress, uint64_t bytes, uint64_t requests) {
    progress->done_bytes += bytes;
    const int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC);
    if (!progress->enabled || now_ns < progress->due_ns) {
        return;
    }
    if (progress->due_ns != 0 && requests > 0) {
        draw(progress, requests);
        progress->visible = true;
    }
    progress->due_ns = now_ns + REDRAW_NS;
}

void progress_end(struct progress *progress) {
    if (progress->visible) {
        fputs(WIPE_LINE, stderr);
        progress->visible = false;
    }
}
