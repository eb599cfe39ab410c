#include "runtime/ports.h"

#include <errno.h>
#include <netdb.h>
#include <unistd.h>

#include "io/listener.h"
#include "observe/notice.h"
#include "runtime/systemd.h"

/* A killed process keeps its ports for a moment, until the kernel has taken its io_uring apart. */
enum { BIND_TRIES = 200, BIND_PAUSE_US = 10 * 1000 };

static bool is_bound(const struct ports *ports, const struct socket_address *address) {
    for (size_t i = 0; i < ports->count; i++) {
        if (socket_address_equal(&ports->items[i].address, address)) {
            return true;
        }
    }
    return false;
}

/* [::] takes IPv4 too, unless the policy listens on that port a second time. */
static bool shares_port(struct policy_listeners listen, size_t index) {
    size_t listeners = 0;
    for (size_t i = 0; i < listen.count; i++) {
        listeners += listen.items[i].port == listen.items[index].port;
    }
    return listeners > 1 || listen.items[index].host.length == 0;
}

static int bind_patiently(struct socket_address *address, bool ipv6_only, int *descriptors,
                          size_t count) {
    for (int tries = 1;; tries++) {
        const int error = listener_bind(address, ipv6_only, descriptors, count);
        if (error != EADDRINUSE || tries == BIND_TRIES) {
            return error;
        }
        usleep(BIND_PAUSE_US);
    }
}

/* Binds the address, unless `inherited` is a socket that has it. Returns 0 or an errno. */
static int bind_port(struct ports *ports, struct socket_address *address, size_t listener_index,
                     bool ipv6_only, int inherited) {
    int *descriptors = arena_calloc(&ports->arena, ports->worker_count, sizeof *descriptors);
    if (descriptors == NULL) {
        return ENOMEM;
    }
    const int error = inherited >= 0
                          ? listener_share(inherited, descriptors, ports->worker_count)
                          : bind_patiently(address, ipv6_only, descriptors, ports->worker_count);
    if (error == 0) {
        ports->items[ports->count++] = (struct port){*address, listener_index, descriptors};
    }
    return error;
}

static bool is_wildcard(const struct address *ip) {
    const struct address any_ipv4 = address_from_ipv4((const uint8_t[4]){0});
    return memcmp(ip, &any_ipv4, sizeof *ip) == 0 ||
           memcmp(ip, &(struct address){0}, sizeof *ip) == 0;
}

/* A socket that the service manager holds for the address, whose own spelling it then takes; or -1.
 * Its `ListenStream=8080` is [::]:8080, which serves for 0.0.0.0:8080 too. */
static int inherited_for(struct socket_address *address) {
    const int count = systemd_inherited_count();
    for (int descriptor = FIRST_INHERITED_DESCRIPTOR;
         descriptor < FIRST_INHERITED_DESCRIPTOR + count; descriptor++) {
        struct socket_address held;
        if (systemd_inherited_address(descriptor, &held) && held.port == address->port &&
            (socket_address_equal(&held, address) ||
             (is_wildcard(&held.ip) && is_wildcard(&address->ip)))) {
            *address = held;
            return descriptor;
        }
    }
    return -1;
}

static const char *advice_for(int error) {
    if (error == EADDRINUSE) {
        return "; stop what holds that port, or listen on another";
    }
    return error == EACCES ? "; ports below 1024 need CAP_NET_BIND_SERVICE" : "";
}

/* Of a name's addresses, those of a family that this machine lacks are passed over. */
static bool bind_addresses(struct ports *ports, struct policy_listeners listen, size_t index,
                           const struct addrinfo *found) {
    const size_t first = ports->count;
    struct socket_address address = {.port = listen.items[index].port};
    int error = 0;
    bool fatal = false;
    for (; found != NULL && !fatal && ports->count - first < ADDRESSES_PER_LISTENER_MAX;
         found = found->ai_next) {
        address.ip = socket_address_from_kernel(found->ai_addr).ip;
        const int inherited = inherited_for(&address);
        if (ports->count == first || !is_bound(ports, &address)) {
            error = bind_port(ports, &address, index, shares_port(listen, index), inherited);
            fatal = error != 0 && error != EAFNOSUPPORT && error != EADDRNOTAVAIL;
        }
    }
    if (fatal || ports->count == first) {
        char text[SOCKET_ADDRESS_TEXT_MAX];
        notice("cannot listen on %s: %s%s", socket_address_text(&address, text), strerror(error),
               advice_for(error));
        return false;
    }
    return true;
}

static bool bind_listener(struct ports *ports, struct policy_listeners listen, size_t index) {
    const span host = listen.items[index].host;
    const struct addrinfo hints = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found = NULL;
    const int status = getaddrinfo(host.length > 0 ? host.data : NULL, "0", &hints, &found);
    if (status != 0) {
        notice("cannot listen on %.*s: %s", SPAN_ARGS(host), gai_strerror(status));
        return false;
    }
    const bool bound = bind_addresses(ports, listen, index, found);
    freeaddrinfo(found);
    return bound;
}

bool ports_bind(struct ports *ports, struct policy_listeners listen, size_t worker_count) {
    *ports = (struct ports){.worker_count = worker_count};
    ports->items = arena_calloc(&ports->arena, listen.count * ADDRESSES_PER_LISTENER_MAX,
                                sizeof *ports->items);
    if (ports->items == NULL) {
        notice("cannot listen: %s", strerror(ENOMEM));
        return false;
    }
    for (size_t i = 0; i < listen.count; i++) {
        if (!bind_listener(ports, listen, i)) {
            return false;
        }
    }
    return true;
}

void ports_close(struct ports *ports) {
    for (size_t i = 0; i < ports->count; i++) {
        for (size_t worker = 0; worker < ports->worker_count; worker++) {
            if (ports->items[i].descriptors[worker] >= 0) {
                close(ports->items[i].descriptors[worker]);
            }
        }
    }
    arena_release(&ports->arena);
}
