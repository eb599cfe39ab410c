/* What the control thread keeps current for one generation: its upstreams' addresses and health,
 * and its signing keys. What a reload leaves unchanged, two generations' chores share. */
#pragma once

#include "runtime/jwks_feed.h"
#include "upstream/keeper.h"

struct chores {
    struct generation *generation;
    struct jwks_feed *jwks_feed; /* NULL without a JWKS URL */
    bool has_own_feed;
    struct duty {
        struct keeper *keeper;
        bool is_new;
    } duties[]; /* by upstream */
};

/* Takes over the control thread's hold on `generation`. `previous` may be NULL. Returns NULL when
 * memory has run out. */
struct chores *chores_new(struct generation *generation, const struct chores *previous,
                          struct board *board, struct loop *loop, struct resolver *resolver);
void chores_free(struct chores *chores);

/* Whether the first lookups and the first fetch have ended, well or not. */
bool chores_are_ready(const struct chores *chores);

/* Writes a line for each thing that is new in this generation and does not work yet. */
void chores_report_trouble(const struct chores *chores, FILE *errors);
