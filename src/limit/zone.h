/* Named time zones, read from the system's TZif files. A zone is immutable. */
#pragma once

#include "base/error.h"
#include "base/span.h"

struct zone;

/* Loads a name such as Asia/Seoul, in any letter case, from $TZDIR or /usr/share/zoneinfo; UTC
 * needs no file. Returns NULL on failure, with errno ENOMEM if memory was the cause. */
struct zone *zone_load(span name, struct error *error);

/* Reads the bytes of a TZif file (RFC 9636). Fails as zone_load does. */
struct zone *zone_parse(span bytes, struct error *error);

/* Fails only for want of memory. */
struct zone *zone_utc(struct error *error);

void zone_free(struct zone *zone);

/* Seconds east of UTC at a Unix time. A NULL zone is UTC. */
int32_t zone_offset_s(const struct zone *zone, int64_t unix_s);

/* The first time after `unix_s` at which the offset may change, or INT64_MAX. */
int64_t zone_next_change_s(const struct zone *zone, int64_t unix_s);
