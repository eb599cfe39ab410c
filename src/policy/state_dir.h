/* `state_dir`: where a gateway keeps what must outlive it. */
#pragma once

#include <limits.h>

#include "policy/reader.h"

struct policy_state_dir {
    bool off;
    span path;           /* empty for the default */
    uint64_t flags_hash; /* tells gateways without a file apart */
};

setting_reader read_state_dir;

/* Of the flags that say which gateway this is, and not of those that set its limit. */
uint64_t hash_identifying_flags(const char *listen, const char *upstream);

/* The folder's path, from the policy or else the environment; it may not exist yet. False if it is
 * off, or the environment names no place for it. */
bool policy_state_folder(const struct policy *policy, char path[static PATH_MAX]);
