/* One worker's access-log lines, gathered so that the shared sink is locked once for many. */
#pragma once

#include "io/loop.h"
#include "observe/access_line.h"
#include "observe/sink.h"

enum { ACCESS_BATCH_SIZE = 64 * 1024 };

struct access_log {
    struct sink *sink;
    struct loop *loop;
    struct access_writer writer;
    struct timer flush;
    struct text batch;
    char bytes[ACCESS_BATCH_SIZE + ACCESS_LINE_MAX];
};

/* NULL when memory has run out. */
struct access_log *access_log_new(struct loop *loop, struct sink *sink, enum access_format format);
void access_log_add(struct access_log *log, const struct access_entry *entry);

/* Hands over what is left. */
void access_log_free(struct access_log *log);
