/* The admin token that lives in the state folder, for a policy that sets none. */
#pragma once

#include "base/error.h"
#include "policy/policy.h"

#define ADMIN_TOKEN_FILE "admin-token"

/* Reads it, after making it if it is absent and `may_create`. */
MUST_USE bool admin_token_from_folder(const struct policy *policy, bool may_create,
                                      char token[static ADMIN_TOKEN_MAX + 1], struct error *error);
