/* One worker's side of a generation. A request holds the view that it began under, so a reload
 * never changes the policy beneath it. */
#pragma once

#include "runtime/board.h"
#include "upstream/pool.h"

struct view {
    struct generation *generation;
    struct board *board;
    size_t holders;
    struct pool *pools[]; /* by upstream */
};

/* Takes over one hold on `generation`, and keeps those pools of `previous`, which may be NULL,
 * whose upstreams are unchanged. Returns NULL when memory has run out. */
struct view *view_new(struct generation *generation, const struct view *previous,
                      struct board *board, struct loop *loop);

void view_free(struct view *view);

static inline struct view *view_hold(struct view *view) {
    view->holders++;
    return view;
}

static inline void view_let_go(struct view *view) {
    if (view != NULL && --view->holders == 0) {
        view_free(view);
    }
}
