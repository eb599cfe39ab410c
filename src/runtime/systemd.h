/* The two small protocols of a service manager: inherited sockets, and saying how we are. */
#pragma once

#include "io/socket_address.h"

/* The descriptors that were passed by socket activation start here, and are this many. */
enum { FIRST_INHERITED_DESCRIPTOR = 3 };
int systemd_inherited_count(void);

/* Whether the descriptor is a listening TCP socket, and then on which address. */
bool systemd_inherited_address(int descriptor, struct socket_address *address);

/* Sends a state such as "READY=1". Does nothing without a service manager. */
void systemd_notify(const char *state);
