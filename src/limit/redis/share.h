/* An instance's share of a limit, which it enforces alone while Redis is away. The account's table
 * holds two states for a key: what Redis last said, and what is spent of the share. */
#pragma once

#include "limit/decide.h"

/* Notes what Redis says that the key has spent. Not for concurrency. */
void share_remember(const struct check *whole, uint64_t spent, struct instant now);

/*
 * Turns a check of the whole limit into one of a share, whose rule it writes to `*rule`, and brings
 * that up to its part of what Redis last said. A cost that only the whole could hold asks for all
 * of the share; settle the receipt to the real cost.
 */
struct check share_open(const struct check *whole, uint32_t instances, struct rule *rule,
                        struct instant now);

/* What the key has spent, debt included. */
uint64_t share_spent(const struct check *check, struct instant now);

/* Forgets both states. */
void share_reset(const struct check *whole, struct instant now);
