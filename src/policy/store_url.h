/* redis and rediss URLs. */
#pragma once

#include "policy/store.h"

/* One URL, or a list of them that differ only in host and port. No message quotes one. */
setting_reader read_store_urls; /* struct policy_store */
