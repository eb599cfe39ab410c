/* Ledgers that are saved and loaded on fake clocks. */
#pragma once

#include "limit/rig.h"
#include "store/state_file.h"

/* Time since EPOCH_S, in the first boot or in a later one, whose monotonic clock reads less. */
struct dated first_boot(int64_t time_ms);
struct dated later_boot(int64_t time_ms);

void ledgers_open(struct ledgers *ledgers);
struct rig rig_in(struct ledgers *ledgers, const char *name, struct rule rule, size_t memory_bytes);

/* The file's bytes, which the caller frees. */
span save_at(struct ledgers *ledgers, struct dated now);

/* A new process's ledgers. If `name` is not NULL, its policy gives that limit this cap. */
void load_at(struct ledgers *ledgers, span bytes, struct dated now, const char *name,
             size_t memory_bytes);
