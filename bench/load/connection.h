/* One socket to the server on loopback, plain or with TLS. Any failure ends the program. */
#pragma once

#include <openssl/ssl.h>

#include "base/span.h"

struct connection {
    int socket;
    SSL *tls;
    bool drained; /* the socket has had nothing more to give since the last event */
    char *output;
    size_t output_sent;
    size_t output_length;
    size_t output_capacity;
};

/* TLS 1.3 with the same cipher and key exchange for every server and machine, and no resumption.
 * `alpn` is in wire format. */
SSL_CTX *tls_settings_new(span alpn);

/* `tls_settings` is NULL for a plain connection. */
void connection_open(struct connection *connection, uint16_t port, SSL_CTX *tls_settings);
void connection_close(struct connection *connection);

void connection_queue(struct connection *connection, span bytes);

/* Sends as much of what is queued as the socket takes. */
void connection_flush(struct connection *connection);

/* The next input, valid until the next call; empty once there is none for now. */
span connection_read(struct connection *connection);
