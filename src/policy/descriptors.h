/* The service's `descriptors` setting. */
#pragma once

#include "policy/reader.h"

setting_reader read_descriptors; /* struct policy_service */
