#include "upstream/endpoint.h"

#include <stdlib.h>

#include "base/clock.h"

#define FIRST_REST_NS SECOND_NS
#define LONGEST_REST_NS (8 * SECOND_NS)

struct endpoint *endpoint_retain(struct endpoint *endpoint) {
    endpoint->references++;
    return endpoint;
}

void endpoint_release(struct endpoint *endpoint) {
    if (--endpoint->references == 0) {
        free(endpoint);
    }
}

static void tell(const struct endpoint *endpoint, const char *what, const char *why) {
    const struct upstream_settings *settings = &endpoint->upstream->settings;
    char address[SOCKET_ADDRESS_TEXT_MAX];
    settings->notice("upstream %s: %s %s%s", settings->name,
                     socket_address_text(&endpoint->address, address), what, why);
}

void endpoint_strike(struct endpoint *endpoint, unsigned strikes, const char *why, int64_t now_ns) {
    const unsigned before = atomic_fetch_add(&endpoint->strikes, strikes);
    if (before + strikes < STRIKES_OUT) {
        return;
    }
    const int64_t rest_ns = FIRST_REST_NS * (1 + before / STRIKES_OUT);
    endpoint->resting_until_ns = now_ns + (rest_ns < LONGEST_REST_NS ? rest_ns : LONGEST_REST_NS);
    if (before < STRIKES_OUT) {
        tell(endpoint, "is down: ", why);
    }
}

void endpoint_begin_trial(struct endpoint *endpoint, int64_t now_ns) {
    endpoint->resting_until_ns = now_ns + LONGEST_REST_NS;
}

void endpoint_answered(struct endpoint *endpoint) {
    if (endpoint->strikes > 0 && atomic_exchange(&endpoint->strikes, 0) >= STRIKES_OUT) {
        tell(endpoint, "is up again", "");
    }
}

void endpoint_set_checked(struct endpoint *endpoint, const char *failure) {
    if (atomic_exchange(&endpoint->fails_checks, failure != NULL) == (failure != NULL)) {
        return;
    }
    if (failure == NULL) {
        endpoint->strikes = 0;
        tell(endpoint, "passes its health check again", "");
    } else if (!endpoint->is_spare) {
        tell(endpoint, "fails its health check: ", failure);
    }
}
