/* The operands that `replay` and `tune` share: FILE LOG... */
#pragma once

#include "replay/replay.h"

/* After parse_options. Loads the policy, which the caller frees, and readies the replay for it.
 * Returns NULL after it has reported bad usage or a bad file. */
struct policy *take_log_operands(int operand_count, char **argv, struct replay *replay);
