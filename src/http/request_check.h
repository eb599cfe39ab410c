/* The rules that a request must keep in every HTTP version. */
#pragma once

#include "http/hop.h"

/* Returns NULL, or what is wrong. */
const struct http_fault *request_check(const struct head *head, const struct hop *hop);
