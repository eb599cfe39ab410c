#include "observe/notice.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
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
