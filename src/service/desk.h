/* What the service keeps: one desk for each worker, and the little that they share. */
#pragma once

#include "base/lock.h"
#include "service/http/repeats.h"
#include "service/receipts.h"

struct desk {
    struct service *service;
    struct worker *worker;
    struct receipts receipts;
    struct recycler batches; /* of RESP commands */

    /* Other workers' requests to settle, and the answers to this one's. */
    struct bell bell;
    struct lock lock; /* guards the rest */
    struct link mail;
    bool is_open;
};

struct service {
    struct worker_guest guest;
    struct repeats repeats;
    struct desk *_Atomic desks[WORKERS_MAX]; /* by worker; each lasts as long as the service */
};

static inline struct desk *desk_of(const struct worker *worker) {
    return worker->guest_state;
}

static inline const struct policy *worker_policy(const struct worker *worker) {
    return worker->view->generation->policy;
}

/* Whether a caller that presents this may ask. With no token in the policy, anyone may. */
bool service_accepts(const struct worker *worker, span token);
