/* The admin API's answers, for a person at a terminal. */
#pragma once

#include <jansson.h>

void print_key(const json_t *report);
void print_why(const json_t *answer);
void print_ban(const json_t *order);
void print_lifted(const json_t *order);

/* The list under "bans" or "overrides". */
void print_orders(const json_t *answer);
