/* The service's HTTP listener. */
#pragma once

#include "service/visit.h"

#define FORWARD_AUTH_PATH "/v1/forward-auth"

void service_handle_http(struct http_server *server, struct request *request);

/* For the endpoints. */

void handle_check(struct http_server *server, struct request *request);
void handle_settle(struct http_server *server, struct request *request);
void handle_forward_auth(struct http_server *server, struct request *request);

/* Sends {"message": …} and ends the visit. */
void answer_error(struct visit *visit, unsigned status, const char *message);

/* Checks the method and the token, and reads the body. */
void receive_post(struct visit *visit);
