/* Keeps an upstream's addresses and active health checks current, from the control thread. */
#pragma once

#include "io/resolver.h"
#include "upstream/upstream.h"

struct keeper;

/* NULL when memory has run out. */
struct keeper *keeper_new(struct loop *loop, struct resolver *resolver, struct upstream *upstream);
struct keeper *keeper_retain(struct keeper *keeper);
void keeper_release(struct keeper *keeper);

/* Whether every server's first lookup has ended, well or not. */
bool keeper_is_ready(const struct keeper *keeper);

bool keeper_has_addresses(const struct keeper *keeper);
