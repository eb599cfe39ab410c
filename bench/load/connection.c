#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <unistd.h>

#include "resized.h"

SSL_CTX *tls_settings_new(span alpn) {
    SSL_CTX *settings = SSL_CTX_new(TLS_client_method());
    if (settings == NULL || SSL_CTX_set_min_proto_version(settings, TLS1_3_VERSION) != 1 ||
        SSL_CTX_set_ciphersuites(settings, "TLS_AES_128_GCM_SHA256") != 1 ||
        SSL_CTX_set1_groups_list(settings, "X25519:P-256") != 1 ||
        SSL_CTX_set_alpn_protos(settings, (const void *)alpn.data, (unsigned)alpn.length) != 0) {
        errx(EXIT_FAILURE, "TLS: %s", ERR_error_string(ERR_get_error(), NULL));
    }
    SSL_CTX_set_mode(settings, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL_CTX_set_read_ahead(settings, 1);
    return settings;
}

void connection_open(struct connection *connection, uint16_t port, SSL_CTX *tls_settings) {
    const struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    const int on = 1;
    const int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (const void *)&address, sizeof address) != 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) != 0 ||
        fcntl(fd, F_SETFL, O_NONBLOCK) != 0) {
        err(EXIT_FAILURE, "connecting to port %d", port);
    }
    *connection = (struct connection){.socket = fd};
    if (tls_settings != NULL) {
        connection->tls = SSL_new(tls_settings);
        if (connection->tls == NULL || SSL_set_fd(connection->tls, fd) != 1) {
            errx(EXIT_FAILURE, "out of memory");
        }
        SSL_set_connect_state(connection->tls);
    }
}

void connection_close(struct connection *connection) {
    if (connection->tls != NULL) {
        SSL_shutdown(connection->tls);
        SSL_free(connection->tls);
    }
    close(connection->socket);
    free(connection->output);
}

void connection_queue(struct connection *connection, span bytes) {
    const size_t length = connection->output_length + bytes.length;
    if (length > connection->output_capacity) {
        connection->output_capacity = 2 * length;
        connection->output = resized(connection->output, connection->output_capacity, 1);
    }
    if (bytes.length > 0) {
        memcpy(connection->output + connection->output_length, bytes.data, bytes.length);
    }
    connection->output_length = length;
}

/* The bytes that a read or write moved: 0 if it would have had to wait. */
static size_t bytes_moved(const struct connection *connection, ssize_t result) {
    if (result > 0) {
        return (size_t)result;
    }
    const bool would_wait =
        connection->tls == NULL
            ? result < 0 && errno == EAGAIN
            : SSL_get_error(connection->tls, (int)result) == SSL_ERROR_WANT_READ ||
                  SSL_get_error(connection->tls, (int)result) == SSL_ERROR_WANT_WRITE;
    if (!would_wait) {
        ERR_print_errors_fp(stderr);
        errx(EXIT_FAILURE, "the server ended a connection");
    }
    return 0;
}

void connection_flush(struct connection *connection) {
    while (connection->output_sent < connection->output_length) {
        const char *start = connection->output + connection->output_sent;
        const size_t length = connection->output_length - connection->output_sent;
        const size_t sent = bytes_moved(
            connection, connection->tls == NULL ? send(connection->socket, start, length, 0)
                                                : SSL_write(connection->tls, start, (int)length));
        if (sent == 0) {
            return;
        }
        connection->output_sent += sent;
    }
    connection->output_sent = 0;
    connection->output_length = 0;
}

span connection_read(struct connection *connection) {
    static char input[256 * 1024];
    if (connection->drained) {
        return (span){0};
    }
    const size_t length = bytes_moved(
        connection, connection->tls == NULL ? recv(connection->socket, input, sizeof input, 0)
                                            : SSL_read(connection->tls, input, sizeof input));
    connection->drained = connection->tls == NULL ? length < sizeof input : length == 0;
    return (span){input, length};
}
