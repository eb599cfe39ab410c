/* TLS settings that many connections and threads share. Free a context with SSL_CTX_free. Each
 * function that fails writes why into `failure`, naming the file at fault. */
#pragma once

#include <openssl/ssl.h>

#include "base/text.h"

struct tls_certificate {
    const char *chain_file; /* PEM: the certificate, then its intermediates */
    const char *key_file;
};

struct tls_server_settings {
    const struct tls_certificate *certificates; /* the first answers names that none covers */
    size_t certificate_count;
    const char *client_ca_file; /* NULL asks clients for no certificate */
    bool client_certificate_optional;
};

SSL_CTX *tls_server_context_new(const struct tls_server_settings *settings, struct text *failure);

/* When the certificate at `index` of a server's settings expires, in Unix seconds. */
int64_t tls_certificate_expiry_s(const SSL_CTX *context, size_t index);

/* Verifies servers against `ca_file`, or the system's authorities when it is NULL. */
SSL_CTX *tls_client_context_new(const char *ca_file, struct text *failure);
