/* The header of the PROXY protocol, versions 1 and 2, with which a load balancer names its client.
 */
#pragma once

#include "base/address.h"

enum proxy_result { PROXY_INCOMPLETE, PROXY_COMPLETE, PROXY_MALFORMED };

/* When complete, sets `*length`, and `*source` unless the header names none (a health check). */
enum proxy_result proxy_header_parse(span bytes, size_t *length, struct address *source);
