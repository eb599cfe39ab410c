/* The settings that a reload cannot change. */
#pragma once

#include "policy/policy.h"

/* Fails after writing a line to `errors` for each that differs. */
bool check_restart_only_settings(const struct policy *old, const struct policy *policy,
                                 FILE *errors);
