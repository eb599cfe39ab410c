/* What the readers of the formats share. Each reader returns NULL, or why it cannot read. */
#pragma once

#include "replay/log/line.h"

extern const char unknown_format[];
extern const char bad_time[];
extern const char no_client[];

/* These two get what precedes and what follows a time in brackets, which has been read. */
const char *read_combined(struct line_reader *reader, span before, span after);
const char *read_haproxy(struct line_reader *reader, span before, span after);

const char *read_alb(struct line_reader *reader, span line);

/* headgate's own lines and Caddy's. `time` is for an object that has none, or else empty. */
const char *read_json(struct line_reader *reader, span object, span time);

MUST_USE bool set_time(struct line_reader *reader, span text);

/* Makes the entry's time, which was that of the request's end, the time of its arrival. */
void set_duration_before(struct line_reader *reader, int64_t duration_us);

/* An address with or without a port, or a host name. */
MUST_USE bool set_client(struct line_reader *reader, span text);

/* A path with its query, or a whole URL. */
void set_target(struct line_reader *reader, span target);

/* As in "GET /a HTTP/1.1". Anything else marks the entry as faulty. */
void set_request_line(struct line_reader *reader, span request);

/* For a log of another server, whose status is all that tells what became of the request. */
MUST_USE bool set_status(struct line_reader *reader, span text);

void add_to_list(struct line_reader *reader, enum entry_list list, span name, span value);

/* Keeps the header if it is wanted and has a value. */
void offer_header(struct line_reader *reader, span name, span value);
