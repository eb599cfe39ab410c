#include "observe/sink.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

enum { FINAL_WAIT_S = 2 };

struct sink {
    int descriptor; /* the writer's own */
    pthread_t writer;
    bool torn; /* the writer's own: the output ends in the middle of a line */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    int next_descriptor; /* or -1 */
    struct text queue;
    struct text writing; /* the writer reads its bytes without the lock */
    struct sink_losses losses;
    bool stopping;
    bool stopped;
    bool abandoned; /* the writer is stuck, and frees the sink if it ever returns */
    char memory[];
};

static uint64_t count_lines(span text) {
    uint64_t count = 0;
    for (; text.length > 0; count++) {
        span_cut(&text, '\n');
    }
    return count;
}

/* Returns what could not be written, with errno set if there is any. */
static span write_all(struct sink *sink, span bytes) {
    while (bytes.length > 0) {
        const ssize_t written = write(sink->descriptor, bytes.data, bytes.length);
        if (written > 0) {
            sink->torn = bytes.data[written - 1] != '\n';
            bytes = span_after(bytes, (size_t)written);
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = sink->descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            break;
        }
    }
    return bytes;
}

/* Between two writes, so that no line is split over two files. */
static void switch_descriptor(struct sink *sink) {
    close(sink->descriptor);
    sink->descriptor = sink->next_descriptor;
    sink->next_descriptor = -1;
}

static void write_queue(struct sink *sink) {
    const struct text full = sink->queue;
    sink->queue = sink->writing;
    sink->writing = full;
    pthread_mutex_unlock(&sink->lock);
    const bool at_line_start = !sink->torn || write_all(sink, SPAN("\n")).length == 0;
    const span lost = at_line_start ? write_all(sink, text_span(&full)) : text_span(&full);
    const int error = errno;
    const uint64_t lost_lines = count_lines(lost);
    pthread_mutex_lock(&sink->lock);
    sink->writing.length = 0;
    if (lost_lines > 0) {
        sink->losses = (struct sink_losses){sink->losses.lines + lost_lines, error};
    }
}

static void destroy(struct sink *sink) {
    close(sink->descriptor);
    if (sink->next_descriptor >= 0) {
        close(sink->next_descriptor);
    }
    free(sink);
}

static void *run_writer(void *argument) {
    struct sink *sink = argument;
    pthread_mutex_lock(&sink->lock);
    while (!sink->abandoned && (sink->queue.length > 0 || !sink->stopping)) {
        if (sink->next_descriptor >= 0) {
            switch_descriptor(sink);
        } else if (sink->queue.length > 0) {
            write_queue(sink);
        } else {
            pthread_cond_wait(&sink->changed, &sink->lock);
        }
    }
    const bool abandoned = sink->abandoned;
    sink->stopped = true;
    pthread_cond_signal(&sink->changed);
    pthread_mutex_unlock(&sink->lock);
    if (abandoned) {
        destroy(sink);
    }
    return NULL;
}

struct sink *sink_new(int descriptor, size_t queue_size) {
    struct sink *sink = malloc(sizeof *sink + 2 * queue_size);
    if (sink == NULL) {
        close(descriptor);
        return NULL;
    }
    *sink = (struct sink){
        .descriptor = descriptor,
        .next_descriptor = -1,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .queue = text_over(sink->memory, queue_size),
        .writing = text_over(sink->memory + queue_size, queue_size),
    };
    const int error = pthread_create(&sink->writer, NULL, run_writer, sink);
    if (error != 0) {
        destroy(sink);
        errno = error;
        return NULL;
    }
    pthread_setname_np(sink->writer, "headgate-log");
    return sink;
}

void sink_add(struct sink *sink, span lines) {
    pthread_mutex_lock(&sink->lock);
    if (lines.length > sink->queue.capacity - sink->queue.length) {
        sink->losses.lines += count_lines(lines);
    } else {
        text_add(&sink->queue, lines);
    }
    pthread_mutex_unlock(&sink->lock);
    pthread_cond_signal(&sink->changed);
}

void sink_redirect(struct sink *sink, int descriptor) {
    pthread_mutex_lock(&sink->lock);
    if (sink->next_descriptor >= 0) {
        close(sink->next_descriptor);
    }
    sink->next_descriptor = descriptor;
    pthread_mutex_unlock(&sink->lock);
    pthread_cond_signal(&sink->changed);
}

struct sink_losses sink_losses(struct sink *sink) {
    pthread_mutex_lock(&sink->lock);
    const struct sink_losses losses = sink->losses;
    pthread_mutex_unlock(&sink->lock);
    return losses;
}

struct sink_losses sink_free(struct sink *sink) {
    const struct timespec deadline = {clock_read_ns(CLOCK_REALTIME) / SECOND_NS + FINAL_WAIT_S + 1,
                                      0};
    const pthread_t writer = sink->writer;
    pthread_mutex_lock(&sink->lock);
    sink->stopping = true;
    pthread_cond_signal(&sink->changed);
    while (!sink->stopped && pthread_cond_timedwait(&sink->changed, &sink->lock, &deadline) == 0) {
    }
    const bool stopped = sink->stopped;
    struct sink_losses losses = sink->losses;
    losses.lines += count_lines(text_span(&sink->queue)) + count_lines(text_span(&sink->writing));
    sink->abandoned = !stopped;
    pthread_mutex_unlock(&sink->lock);
    if (stopped) {
        pthread_join(writer, NULL);
        destroy(sink);
    } else {
        pthread_detach(writer);
    }
    return losses;
}
