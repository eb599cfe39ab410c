/* The control thread's round each second: it returns quiet tables' memory, and tells the operator
 * what was lost under pressure. */
#pragma once

#include "runtime/board.h"

/* A count that only grows. Its first rise is reported at once, and later ones every ten seconds. */
struct tally {
    uint64_t reported;
    int64_t quiet_until_ns;
};

struct housekeeping {
    struct board *board;
    struct loop *loop;
    struct timer next_round;
    struct tally dropped_lines;
    struct tally shed_connections;
    struct ledgers *ledgers;
    int64_t ledgers_quiet_until_ns;
};

void housekeeping_start(struct housekeeping *housekeeping, struct board *board,
                        struct ledgers *ledgers, struct loop *loop);
void housekeeping_stop(struct housekeeping *housekeeping);

/* Reports those of the access log's losses that are not reported yet. */
void housekeeping_report_last_losses(struct housekeeping *housekeeping, struct sink_losses losses);
