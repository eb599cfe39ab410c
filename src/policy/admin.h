/* The `admin` section. */
#pragma once

#include "policy/listen.h"

enum { ADMIN_LISTENERS_MAX = 2, ADMIN_TOKEN_MAX = 1024 };

struct policy_admin {
    struct policy_listeners listen; /* none without the section */
    span token;                     /* empty for the one in the state folder */
};

setting_reader read_admin; /* struct policy_admin; it comes after state_dir */
