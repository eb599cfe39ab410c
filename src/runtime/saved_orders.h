/* Overrides and bans in the saved state: a JSON array, under a name that carries its version. */
#pragma once

#include "pipeline/orders.h"
#include "runtime/saved_state.h"

/* Both fail only when memory has run out. */
MUST_USE bool saved_orders_keep(struct saved_state *saved, const struct order_book *book);

/* The caller frees `*orders`. Any that cannot be read are reported, and left out. */
MUST_USE bool saved_orders_read(const struct saved_state *saved, struct order **orders,
                                size_t *count);
