/* Keys from JavaScript strings, in the bytes that the gateway uses for the same client. */
#pragma once

#include "call.h"

enum { KEY_PARTS_MAX = 8 };

/* node/lib/key.js lists the same kinds. */
enum part_kind {
    PART_VALUE,   /* any text; one that is a bare address is counted as that client */
    PART_CLIENT,  /* the client's address, as a socket or a proxy writes it */
    PART_MISSING, /* the same, standing in for a value that the request lacks */
};

/* Reads one text, as a PART_VALUE. */
span read_plain_key(struct call *call, unsigned ipv6_prefix);

/* Reads a count of parts, and then the kind and the text of each. */
span read_key(struct call *call, unsigned ipv6_prefix);
