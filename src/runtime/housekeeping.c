#include "runtime/housekeeping.h"

#include <inttypes.h>

#include "observe/notice.h"

#define QUIET_NS (10 * SECOND_NS)

/* How much is to be reported now. */
static uint64_t take_rise(struct tally *tally, uint64_t total, int64_t now_ns) {
    const uint64_t rise = now_ns < tally->quiet_until_ns ? 0 : total - tally->reported;
    if (rise > 0) {
        *tally = (struct tally){total, now_ns + QUIET_NS};
    }
    return rise;
}

static void report_losses(uint64_t lines, int error) {
    if (lines > 0) {
        notice("access log: dropped %" PRIu64 " lines: %s", lines,
               error != 0 ? strerror(error) : "its reader does not keep up");
    }
}

/* Returns whether there was anything to report. */
static bool report_crowding(struct ledger *ledger) {
    const struct table_counters counters = table_count(ledger->table);
    const uint64_t rise =
        counters.displaced + counters.coarsened + counters.unplaced - ledger->crowding_reported;
    ledger->crowding_reported += rise;
    if (rise > 0) {
        notice("limit %s: its table is full, so %" PRIu64 " entries were displaced or merged and "
               "some clients may be refused early; raise its memory",
               ledger->name.data, rise);
    }
    return rise > 0;
}

static bool report_unsettled(struct ledger *ledger) {
    const uint64_t rise = ledger->unsettled - ledger->unsettled_reported;
    ledger->unsettled_reported += rise;
    if (rise > 0) {
        notice("limit %s: %" PRIu64
               " responses had no whole number where settle looks, and kept their estimates",
               ledger->name.data, rise);
    }
    return rise > 0;
}

static void do_round(struct timer *timer) {
    struct housekeeping *housekeeping = OWNER_OF(timer, struct housekeeping, next_round);
    const struct board *board = housekeeping->board;
    const struct instant now = housekeeping->loop->now;
    ledgers_sweep(housekeeping->ledgers, now);
    if (now.monotonic_ns >= housekeeping->ledgers_quiet_until_ns) {
        LIST_FOR_EACH (link, &housekeeping->ledgers->all) {
            struct ledger *ledger = OWNER_OF(link, struct ledger, link);
            const bool crowded = report_crowding(ledger);
            if (report_unsettled(ledger) || crowded) {
                housekeeping->ledgers_quiet_until_ns = now.monotonic_ns + QUIET_NS;
            }
        }
    }
    if (board->access_log != NULL) {
        const struct sink_losses losses = sink_losses(board->access_log);
        report_losses(take_rise(&housekeeping->dropped_lines, losses.lines, now.monotonic_ns),
                      losses.error);
    }
    const uint64_t shed =
        take_rise(&housekeeping->shed_connections, board->shed_connections, now.monotonic_ns);
    if (shed > 0) {
        notice("shed %" PRIu64 " connections for lack of file descriptors; raise the limit "
               "(ulimit -n, or LimitNOFILE for systemd)",
               shed);
    }
    loop_set_timer(housekeeping->loop, timer, SECOND_NS);
}

void housekeeping_start(struct housekeeping *housekeeping, struct board *board,
                        struct ledgers *ledgers, struct loop *loop) {
    *housekeeping = (struct housekeeping){
        .board = board, .loop = loop, .next_round.on_due = do_round, .ledgers = ledgers};
    loop_set_timer(loop, &housekeeping->next_round, SECOND_NS);
}

void housekeeping_stop(struct housekeeping *housekeeping) {
    loop_cancel_timer(housekeeping->loop, &housekeeping->next_round);
}

void housekeeping_report_last_losses(struct housekeeping *housekeeping, struct sink_losses losses) {
    report_losses(losses.lines - housekeeping->dropped_lines.reported, losses.error);
}
