#include "service/service.h"

#include <openssl/crypto.h>

#include "service/desk.h"
#include "service/errand.h"
#include "service/grpc/grpc.h"
#include "service/http/endpoints.h"
#include "service/resp/batch.h"
#include "service/resp/session.h"

enum { BATCHES_KEPT = 64 };

bool service_accepts(const struct worker *worker, span token) {
    const span expected = worker_policy(worker)->service.token;
    return expected.length == 0 || (token.length == expected.length &&
                                    CRYPTO_memcmp(token.data, expected.data, token.length) == 0);
}

static bool open_desk(struct worker_guest *guest, struct worker *worker) {
    struct service *service = OWNER_OF(guest, struct service, guest);
    struct desk *desk = malloc(sizeof *desk);
    if (desk == NULL) {
        return false;
    }
    *desk = (struct desk){.service = service,
                          .worker = worker,
                          .batches = recycler_of(sizeof(struct batch), BATCHES_KEPT),
                          .is_open = true};
    list_init(&desk->mail);
    if (!receipts_init(&desk->receipts, worker) || !bell_init(&desk->bell, errands_read_mail)) {
        free(desk);
        return false;
    }
    service->desks[worker->index] = desk;
    worker->guest_state = bell_listen(&desk->bell, worker->loop) ? desk : NULL;
    return worker->guest_state != NULL;
}

static void close_desk(struct worker *worker) {
    struct desk *desk = desk_of(worker);
    errands_close_mail(desk);
    bell_stop_listening(&desk->bell);
    receipts_release(&desk->receipts);
    recycler_empty(&desk->batches);
}

struct worker_guest *service_new(void) {
    struct service *service = calloc(1, sizeof *service);
    if (service == NULL || !hash_secret_generate(&service->repeats.secret)) {
        free(service);
        return NULL;
    }
    service->guest = (struct worker_guest){
        .handlers = {[ROLE_SERVICE_HTTP] = {.on_request = service_handle_http},
                     [ROLE_SERVICE_RESP] = {.on_connection = resp_session_start},
                     [ROLE_SERVICE_GRPC] = {.on_request = service_handle_grpc}},
        .arrive = open_desk,
        .leave = close_desk,
    };
    return &service->guest;
}

void service_free(struct worker_guest *guest) {
    struct service *service = OWNER_OF(guest, struct service, guest);
    for (size_t i = 0; i < COUNT_OF(service->desks); i++) {
        struct desk *desk = service->desks[i];
        if (desk != NULL) {
            bell_destroy(&desk->bell);
            free(desk);
        }
    }
    free(service);
}
