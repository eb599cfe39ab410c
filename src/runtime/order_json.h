/* Orders as JSON: in the admin API, in saved state and in Redis. Members are only ever added. */
#pragma once

#include "auth/json.h"
#include "pipeline/orders.h"

/* NULL when memory has run out. */
json_t *order_to_json(const struct order *order);

/* Those of an array that can be read. The caller frees them; NULL when memory has run out. */
struct order *orders_from_json(const json_t *list, size_t *count);

/* Reads the members rate, burst, queue, max and unlimited, of which there must be one. */
MUST_USE bool override_from_json(const json_t *json, struct override *override,
                                 struct error *error);

/* A whole number up to COUNT_MAX, which may be written as a string. */
MUST_USE bool count_from_json(const json_t *json, uint64_t *count);

/* 16 hexadecimal digits. */
MUST_USE bool order_id_parse(span text, uint64_t *id);

/* "override", "key", "ip", "user", "tenant" or "api_key". */
const char *order_kind_name(enum order_kind kind);
