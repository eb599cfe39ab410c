#include "observe/notice.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "observe/sink.h"

enum { QUEUE_SIZE = 256 * 1024, NOTICE_MAX = 2048 };

/* Process-wide, as standard error is. */
static struct sink *queue;

void notices_start(void) {
    queue = sink_new(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0), QUEUE_SIZE);
}

void notices_stop(void) {
    if (queue != NULL) {
        sink_free(queue);
        queue = NULL;
    }
}

void notice(const char *format, ...) {
    char line[NOTICE_MAX] = "headgate: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line + length, sizeof line - length, format, arguments);
    va_end(arguments);
    for (; line[length] != '\0'; length++) {
        if ((unsigned char)line[length] < ' ' || line[length] == 0x7f) {
            line[length] = '?';
        }
    }
    line[length++] = '\n';
    if (queue != NULL) {
        sink_add(queue, (span){line, length});
    } else {
        fwrite(line, 1, length, stderr);
    }
}

void notice_stream_open(struct notice_stream *stream) {
    *stream = (struct notice_stream){0};
    stream->file = open_memstream(&stream->text, &stream->length);
    stream->file = stream->file != NULL ? stream->file : stderr;
}

span notice_stream_give(struct notice_stream *stream) {
    fflush(stream->file);
    const span text = {stream->text, stream->length};
    for (span rest = text; rest.length > 0;) {
        const span line = span_cut(&rest, '\n');
        notice("%.*s", SPAN_ARGS(line));
    }
    return text;
}

void notice_stream_close(struct notice_stream *stream) {
    if (stream->file != stderr) {
        fclose(stream->file);
    }
    free(stream->text);
}
