#include "runtime/access_log.h"

#define LONGEST_WAIT_NS (10 * MILLISECOND_NS)

static void flush(struct timer *timer) {
    struct access_log *log = OWNER_OF(timer, struct access_log, flush);
    if (log->batch.length > 0) {
        sink_add(log->sink, text_span(&log->batch));
        log->batch.length = 0;
    }
}

struct access_log *access_log_new(struct loop *loop, struct sink *sink, enum access_format format) {
    struct access_log *log = calloc(1, sizeof *log);
    if (log != NULL) {
        log->sink = sink;
        log->loop = loop;
        log->writer.format = format;
        log->flush.on_due = flush;
        log->batch = text_over(log->bytes, sizeof log->bytes);
    }
    return log;
}

void access_log_add(struct access_log *log, const struct access_entry *entry) {
    if (log->batch.length == 0) {
        loop_set_timer(log->loop, &log->flush, LONGEST_WAIT_NS);
    }
    access_line_write(&log->writer, entry, &log->batch);
    if (log->batch.length >= ACCESS_BATCH_SIZE) {
        flush(&log->flush);
    }
}

void access_log_free(struct access_log *log) {
    if (log != NULL) {
        flush(&log->flush);
        loop_cancel_timer(log->loop, &log->flush);
        free(log);
    }
}
