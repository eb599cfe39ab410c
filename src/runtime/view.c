#include "runtime/view.h"

/* The control thread frees a generation, when the bell tells it that one has lost its holders. */
static void let_go_of(struct generation *generation, struct board *board) {
    if (--generation->holders == 0) {
        bell_ring(&board->control_bell);
    }
}

struct view *view_new(struct generation *generation, const struct view *previous,
                      struct board *board, struct loop *loop) {
    const size_t count = generation->policy->upstreams.count;
    struct view *view = calloc(1, sizeof *view + count * sizeof(struct pool *));
    if (view == NULL) {
        let_go_of(generation, board);
        return NULL;
    }
    *view = (struct view){generation, board, .holders = 1};
    for (size_t i = 0; i < count; i++) {
        size_t old = 0;
        view->pools[i] = previous != NULL && generation_shares_upstream(generation, i,
                                                                        previous->generation, &old)
                             ? pool_retain(previous->pools[old])
                             : pool_new(loop, generation->upstreams[i]);
        if (view->pools[i] == NULL) {
            view_free(view);
            return NULL;
        }
    }
    return view;
}

void view_free(struct view *view) {
    for (size_t i = 0; i < view->generation->policy->upstreams.count; i++) {
        pool_release(view->pools[i]);
    }
    let_go_of(view->generation, view->board);
    free(view);
}
