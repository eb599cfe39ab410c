#include "runtime/order_desk.h"

#include <time.h>

#include "observe/notice.h"
#include "runtime/order_json.h"
#include "runtime/saved_orders.h"

/* How long an instance may be away, and still learn that an order with no end was lifted. */
#define LIFTED_MEMORY_MS (30 * DAY_US / 1000)

/* The wall clock can step, so no wait for it is longer than this. */
#define LOOK_INTERVAL_MS 1000

/* Each intake copies the book, so in a flood of bans they are spaced. */
#define INTAKE_INTERVAL_NS (50 * MILLISECOND_NS)

static void add_terms(struct text *text, const struct order *order) {
    const struct rule_settings *settings = &order->override.settings;
    if (settings->has_rate) {
        text_printf(text, ", rate %s", order->override.rate);
    }
    if (settings->has_burst || settings->has_queue || settings->has_max) {
        text_add(text, settings->has_burst   ? SPAN(", burst ")
                       : settings->has_queue ? SPAN(", queue ")
                                             : SPAN(", max "));
        text_add_decimal(text, settings->burst + settings->queue + settings->max);
    }
    text_add(text, order->override.unlimited ? SPAN(", unlimited") : SPAN(""));
    char until[sizeof ", until 2027-01-02T03:04:05Z" + 8] = ", with no end";
    const time_t expires_s = order->expires_ms / 1000;
    struct tm parts;
    if (order->expires_ms != ORDER_FOREVER && gmtime_r(&expires_s, &parts) != NULL) {
        strftime(until, sizeof until, ", until %Y-%m-%dT%H:%M:%SZ", &parts);
    }
    text_printf(text, "%s%s%s", until, order->reason[0] != '\0' ? ": " : "", order->reason);
}

static void log_order(const struct order *order, const char *author) {
    char buffer[512];
    struct text terms = text_over(buffer, sizeof buffer);
    if (order->expires_ms != 0) {
        add_terms(&terms, order);
    }
    notice("%s: %s %s %s \"%s\"%.*s", author, order->expires_ms == 0 ? "lifted the" : "set",
           order->kind == ORDER_OVERRIDE ? "override of" : "ban of",
           order->limit[0] != '\0' ? order->limit : order_kind_name(order->kind), order->label,
           SPAN_ARGS(terms));
}

static void save(struct order_desk *desk) {
    if (desk->saved_revision != desk->revision && saved_orders_keep(desk->saved, desk->book)) {
        desk->saved_revision = desk->revision;
    }
}

static void schedule_look(struct order_desk *desk) {
    const int64_t wait_ms = desk->book->next_change_ms - order_desk_now_ms(desk);
    const int64_t bounded_ms = wait_ms < 1                  ? 1
                               : wait_ms > LOOK_INTERVAL_MS ? LOOK_INTERVAL_MS
                                                            : wait_ms;
    /* A large book takes a while to copy, so what expires in it is dropped in batches. */
    loop_set_timer(desk->loop, &desk->next_look,
                   bounded_ms * MILLISECOND_NS + (int64_t)desk->book->count * 2 * MICROSECOND_NS);
}

static bool publish(struct order_desk *desk, struct order *changes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        changes[i].revision = desk->revision + 1;
    }
    struct order_book *book = order_book_merge(desk->book, changes, count, order_desk_now_ms(desk));
    if (book == NULL) {
        return false;
    }
    order_book_hold(&desk->book, book);
    desk->revision += count > 0;
    size_t in_force = 0;
    for (size_t kind = 0; kind < ORDER_KINDS; kind++) {
        in_force += book->in_force[kind];
    }
    pthread_mutex_lock(&desk->board->lock);
    order_book_hold(&desk->board->orders, in_force > 0 ? book : NULL);
    pthread_mutex_unlock(&desk->board->lock);
    board_ring_workers(desk->board);
    schedule_look(desk);
    return true;
}

static void look(struct timer *timer) {
    struct order_desk *desk = OWNER_OF(timer, struct order_desk, next_look);
    save(desk);
    table_sweep(desk->strikes.table, desk->loop->now);
    if (desk->book->next_change_ms > order_desk_now_ms(desk) || !publish(desk, NULL, 0)) {
        schedule_look(desk);
    }
}

/* The order must outrank the one it replaces, whatever the clock says, for as long as that lasts.
 */
static void stamp(const struct order_desk *desk, struct order *order) {
    const struct order *replaced = order_book_entry(desk->book, order->id);
    const int64_t now_ms = order_desk_now_ms(desk);
    order->changed_ms = now_ms;
    order->forget_ms = order->expires_ms;
    if (replaced != NULL) {
        const int64_t latest_ms = now_ms + LIFTED_MEMORY_MS;
        const int64_t needed_ms = replaced->forget_ms < latest_ms ? replaced->forget_ms : latest_ms;
        order->changed_ms = replaced->changed_ms < now_ms ? now_ms : replaced->changed_ms + 1;
        order->forget_ms = needed_ms > order->expires_ms ? needed_ms : order->expires_ms;
    }
}

const char *order_desk_place(struct order_desk *desk, struct order *order, const char *author) {
    const struct order_book *book = desk->book;
    if (book->count - book->automatic_count >= ORDERS_MAX &&
        order_book_entry(book, order->id) == NULL) {
        return "There are already 10000 overrides and bans; a long list of addresses belongs in a "
               "file under ip.deny";
    }
    stamp(desk, order);
    if (!publish(desk, order, 1)) {
        return "Out of memory";
    }
    save(desk);
    log_order(order, author);
    return NULL;
}

bool order_desk_take_in(struct order_desk *desk, struct order *orders, size_t count,
                        const char *source) {
    size_t newer = 0;
    for (size_t i = 0; i < count; i++) {
        if (order_outranks(&orders[i], order_book_entry(desk->book, orders[i].id)) &&
            orders[i].forget_ms > order_desk_now_ms(desk)) {
            orders[newer++] = orders[i];
        }
    }
    for (size_t i = 0; source != NULL && i < newer; i++) {
        log_order(&orders[i], source);
    }
    return newer == 0 || publish(desk, orders, newer);
}

static void take_automatic_bans(struct timer *timer) {
    struct order_desk *desk = OWNER_OF(timer, struct order_desk, intake);
    desk->intake_due = false;
    desk->last_intake_ns = desk->loop->now.monotonic_ns;
    struct order *bans = NULL;
    const size_t count = strikes_take_bans(&desk->strikes, &bans);
    size_t kept = 0;
    bool full = false;
    for (size_t i = 0; i < count && !full; i++) {
        full = desk->book->automatic_count + kept >= ORDERS_MAX;
        if (!full &&
            !order_is_in_force(order_book_entry(desk->book, bans[i].id), order_desk_now_ms(desk))) {
            stamp(desk, &bans[i]);
            log_order(&bans[i], "automatically");
            bans[kept++] = bans[i];
        }
    }
    if (full && !desk->said_full) {
        notice("there are 10000 automatic bans; until some expire, other keys are only limited");
    }
    desk->said_full = full;
    if (kept > 0) {
        publish(desk, bans, kept);
    }
    free(bans);
}

static void on_strikes(struct bell *bell) {
    struct order_desk *desk = OWNER_OF(bell, struct order_desk, strikes.bell);
    const int64_t wait_ns =
        desk->last_intake_ns + INTAKE_INTERVAL_NS - desk->loop->now.monotonic_ns;
    if (!desk->intake_due) {
        desk->intake_due = true;
        loop_set_timer(desk->loop, &desk->intake, wait_ns > 0 ? wait_ns : 0);
    }
}

bool order_desk_start(struct order_desk *desk, struct board *board, struct loop *loop,
                      struct saved_state *saved) {
    *desk = (struct order_desk){.board = board,
                                .loop = loop,
                                .saved = saved,
                                .next_look.on_due = look,
                                .intake.on_due = take_automatic_bans};
    board->strikes = &desk->strikes;
    struct order *orders = NULL;
    size_t count = 0;
    const bool started = strikes_init(&desk->strikes, loop, on_strikes) &&
                         saved_orders_read(saved, &orders, &count) && publish(desk, orders, count);
    free(orders);
    desk->saved_revision = desk->revision;
    return started;
}

void order_desk_stop(struct order_desk *desk) {
    save(desk);
    loop_cancel_timer(desk->loop, &desk->next_look);
    loop_cancel_timer(desk->loop, &desk->intake);
    strikes_release(&desk->strikes);
    order_book_hold(&desk->board->orders, NULL);
    order_book_hold(&desk->book, NULL);
}
