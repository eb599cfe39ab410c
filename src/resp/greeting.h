/* The first commands on a connection to Redis: log in, choose the database, and ask what it is. */
#pragma once

#include "io/socket.h"
#include "resp/server.h"

enum greeting_step { GREETING_AUTH, GREETING_SELECT, GREETING_HELLO, GREETING_OVER };
enum greeting_result { GREETING_FINE, GREETING_NOT_NOW, GREETING_MISCONFIGURED };

void resp_write_command(struct socket *socket, const span *arguments, size_t count);

/* Returns the step whose reply comes first. */
enum greeting_step greeting_send(struct socket *socket, const struct resp_access *access);

/* Judges the reply to `*step` and moves that on. Unless it is fine, says why, with no password. */
enum greeting_result greeting_read(const struct resp_access *access, enum greeting_step *step,
                                   struct resp_value reply, struct text *why);
