/* A route's `respond`. */
#pragma once

#include "policy/routes.h"

setting_reader read_respond; /* const struct policy_response * */
