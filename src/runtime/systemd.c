#include "runtime/systemd.h"

#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

enum { INHERITED_MAX = 256 };

static uint64_t number_in_environment(const char *name) {
    const char *text = getenv(name);
    uint64_t number = 0;
    return text != NULL && span_to_u64(span_of(text), &number) ? number : 0;
}

int systemd_inherited_count(void) {
    const uint64_t count = number_in_environment("LISTEN_FDS");
    const bool ours = number_in_environment("LISTEN_PID") == (uint64_t)getpid();
    return ours && count <= INHERITED_MAX ? (int)count : 0;
}

bool systemd_inherited_address(int descriptor, struct socket_address *address) {
    union kernel_address kernel = {0};
    socklen_t address_size = sizeof kernel;
    int listening = 0;
    socklen_t option_size = sizeof listening;
    if (getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listening, &option_size) != 0 ||
        !listening || getsockname(descriptor, &kernel.any, &address_size) != 0 ||
        (kernel.any.sa_family != AF_INET && kernel.any.sa_family != AF_INET6)) {
        return false;
    }
    *address = socket_address_from_kernel(&kernel.any);
    return true;
}

void systemd_notify(const char *state) {
    const char *path = getenv("NOTIFY_SOCKET");
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const size_t length = path == NULL ? 0 : strlen(path);
    if (length == 0 || length >= sizeof address.sun_path) {
        return;
    }
    memcpy(address.sun_path, path, length);
    if (path[0] == '@') {
        address.sun_path[0] = '\0';
    }
    const int descriptor = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (descriptor >= 0) {
        sendto(descriptor, state, strlen(state), MSG_NOSIGNAL, (const void *)&address,
               (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
        close(descriptor);
    }
}
