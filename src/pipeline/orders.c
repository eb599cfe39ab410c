#include "pipeline/orders.h"

#include <stdlib.h>

#include "base/siphash.h"

uint64_t order_id(enum order_kind kind, span limit, span subject) {
    char name[ANNOUNCED_NAME_MAX];
    INVARIANT(limit.length <= sizeof name);
    for (size_t i = 0; i < limit.length; i++) {
        name[i] = ascii_lower(limit.data[i]);
    }
    /* There is no secret, as instances must agree. To share another's id takes 2^64 tries. */
    const uint64_t scope = siphash13((struct hash_secret){0, 0}, (span){name, limit.length});
    return siphash13((struct hash_secret){scope, kind}, subject);
}

/* By id, and within one id the winner first. Ties fall the same way on every instance. */
static int compare_orders(const void *a, const void *b) {
    const struct order *left = a;
    const struct order *right = b;
    if (left->id != right->id) {
        return left->id < right->id ? -1 : 1;
    }
    if (left->changed_ms != right->changed_ms) {
        return left->changed_ms > right->changed_ms ? -1 : 1;
    }
    return (left->expires_ms < right->expires_ms) - (left->expires_ms > right->expires_ms);
}

bool order_outranks(const struct order *order, const struct order *other) {
    return other == NULL || compare_orders(order, other) < 0;
}

static void add(struct order_book *book, const struct order *order) {
    const bool in_force = order_is_in_force(order, book->as_of_ms);
    const int64_t next_change_ms = in_force ? order->expires_ms : order->forget_ms;
    if (next_change_ms <= book->as_of_ms) {
        return;
    }
    book->orders[book->count++] = *order;
    book->in_force[order->kind] += in_force;
    book->automatic_count += order->automatic;
    if (next_change_ms < book->next_change_ms) {
        book->next_change_ms = next_change_ms;
    }
}

static bool gather_addresses(struct order_book *book) {
    struct address_range *ranges =
        arena_calloc(&book->arena, book->in_force[ORDER_BAN_ADDRESS], sizeof *ranges);
    size_t count = 0;
    for (size_t i = 0; ranges != NULL && i < book->count; i++) {
        const struct order *order = &book->orders[i];
        count += order->kind == ORDER_BAN_ADDRESS && order_is_in_force(order, book->as_of_ms) &&
                 address_range_parse(span_of(order->label), &ranges[count]);
    }
    return ranges != NULL && address_set_build(&book->addresses, &book->arena, ranges, count);
}

static void free_book(struct order_book *book) {
    arena_release(&book->arena);
    free(book);
}

struct order_book *order_book_merge(const struct order_book *old, struct order *changes,
                                    size_t count, int64_t now_ms) {
    const size_t old_count = old != NULL ? old->count : 0;
    struct order_book *book = malloc(sizeof *book + (old_count + count) * sizeof *book->orders);
    if (book == NULL) {
        return NULL;
    }
    *book = (struct order_book){.as_of_ms = now_ms, .next_change_ms = ORDER_FOREVER};
    if (count > 0) {
        qsort(changes, count, sizeof *changes, compare_orders);
    }
    const struct order *previous = NULL;
    for (size_t i = 0, j = 0; i < old_count || j < count;) {
        const bool takes_old =
            j == count || (i < old_count && compare_orders(&old->orders[i], &changes[j]) <= 0);
        const struct order *order = takes_old ? &old->orders[i++] : &changes[j++];
        if (previous == NULL || previous->id != order->id) {
            add(book, order);
        }
        previous = order;
    }
    if (!gather_addresses(book)) {
        free_book(book);
        return NULL;
    }
    return book;
}

void order_book_hold(struct order_book **holder, struct order_book *book) {
    struct order_book *old = *holder;
    if (book != NULL) {
        book->references++;
    }
    *holder = book;
    if (old != NULL && --old->references == 0) {
        free_book(old);
    }
}

static int compare_id(const void *id, const void *order) {
    const uint64_t left = *(const uint64_t *)id;
    const uint64_t right = ((const struct order *)order)->id;
    return (left > right) - (left < right);
}

const struct order *order_book_entry(const struct order_book *book, uint64_t id) {
    return book != NULL ? bsearch(&id, book->orders, book->count, sizeof *book->orders, compare_id)
                        : NULL;
}

bool override_apply(const struct override *override, const struct policy_limit *limit,
                    const struct policy_rule *base, struct policy_rule *rule, struct error *error) {
    *rule = (struct policy_rule){.plan = base->plan, .unlimited = override->unlimited};
    if (override->unlimited) {
        return true;
    }
    const struct rule_settings *given = &override->settings;
    struct rule_settings *settings = &rule->settings;
    *settings = (base->unlimited ? &limit->own : base)->settings;
    settings->rate = given->has_rate ? given->rate : settings->rate;
    settings->burst = given->has_burst ? given->burst : settings->burst;
    settings->queue = given->has_queue ? given->queue : settings->queue;
    settings->max = given->has_max ? given->max : settings->max;
    settings->has_rate |= given->has_rate;
    settings->has_burst |= given->has_burst;
    settings->has_queue |= given->has_queue;
    settings->has_max |= given->has_max;
    struct rule_error fault;
    if (!rule_build(settings, &rule->rule, &fault)) {
        *error = fault.error;
        return false;
    }
    announcer_init(&rule->announcer, limit->name, &rule->rule);
    return true;
}

const struct policy_rule *rule_under_orders(const struct order_book *book,
                                            const struct policy_limit *limit,
                                            const struct policy_rule *base, span key,
                                            struct arena *arena) {
    const struct order *order = order_book_find(book, ORDER_OVERRIDE, limit->name, key);
    if (order == NULL) {
        return base;
    }
    struct error error;
    struct policy_rule *rule = arena_alloc(arena, sizeof *rule);
    return rule == NULL || override_apply(&order->override, limit, base, rule, &error) ? rule
                                                                                       : base;
}
