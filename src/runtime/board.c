#include "runtime/board.h"

struct key_set *key_set_new(struct api_keys *api_keys, struct signing_keys *signing_keys) {
    struct key_set *set = malloc(sizeof *set);
    if (set == NULL) {
        api_keys_free(api_keys);
        signing_keys_free(signing_keys);
        return NULL;
    }
    *set = (struct key_set){.api_keys = api_keys, .signing_keys = signing_keys};
    return set;
}

void key_set_hold(struct key_set **holder, struct key_set *set) {
    struct key_set *old = *holder;
    if (set != NULL) {
        set->references++;
    }
    *holder = set;
    if (old != NULL && --old->references == 0) {
        api_keys_free(old->api_keys);
        signing_keys_free(old->signing_keys);
        free(old);
    }
}

void board_ring_workers(const struct board *board) {
    for (size_t i = 0; i < board->worker_count; i++) {
        bell_ring(board->worker_bells[i]);
    }
}
