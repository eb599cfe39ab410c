/* Limits in plain words. */
#pragma once

#include "policy/limits.h"

/* Writes what the rule admits, and on a second line its worst case. `indent` starts that line. */
void explain_rule(FILE *output, const struct policy_limit *limit, const struct rule *rule,
                  const char *indent);

/* Writes whom the limit counts, such as "for each address and route". */
void explain_key(FILE *output, const struct policy_limit *limit);

/* Writes a line that says when a key is banned. */
void explain_ban(FILE *output, const struct policy_ban *ban);
