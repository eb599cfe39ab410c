/* AWS's Application Load Balancer. The Classic one's lines lack the type and the later fields.
 * TYPE TIME NAME CLIENT:PORT TARGET:PORT 3×SECONDS 2×STATUS 2×BYTES "REQUEST" "AGENT" ... */
#include "replay/log/formats.h"
#include "replay/log/scan.h"
#include "replay/log/stamp.h"

enum { FIELDS_FROM_AGENT_TO_CREATION = 7 };

static bool starts_with_date(span text) {
    return text.length > 20 && text.data[4] == '-' && text.data[10] == 'T';
}

/* Each is -1 if the request never reached a target. */
static bool take_processing_time(span *rest, int64_t *total_us) {
    *total_us = 0;
    for (int i = 0; i < 3; i++) {
        const span word = take_word(rest);
        int64_t part_us = 0;
        if (span_equal(word, SPAN("-1"))) {
            *total_us = UNKNOWN_US;
        } else if (!decimal_parse(word, 6, &part_us) || part_us > INT64_MAX / 4) {
            return false;
        }
        *total_us += *total_us == UNKNOWN_US ? 0 : part_us;
    }
    return true;
}

/* The line's own time is that of the response. */
static void find_arrival(struct line_reader *reader, span rest, int64_t processing_us) {
    for (int i = 0; i < FIELDS_FROM_AGENT_TO_CREATION; i++) {
        take_field(&rest);
    }
    struct stamp creation;
    set_duration_before(reader, stamp_parse(take_field(&rest), &creation)
                                    ? reader->entry.facts.time_us - creation.time_us
                                    : processing_us);
}

const char *read_alb(struct line_reader *reader, span line) {
    const bool classic = starts_with_date(line);
    if (!classic && line.length > 0 && !ascii_is_digit(line.data[0])) {
        take_word(&line);
    }
    if (!starts_with_date(line)) {
        return unknown_format;
    }
    const span time = take_word(&line);
    take_word(&line);
    const span client = take_word(&line);
    take_word(&line);
    int64_t processing_us = 0;
    if (!take_processing_time(&line, &processing_us) || !set_status(reader, take_word(&line))) {
        return unknown_format;
    }
    span_cut(&line, '"');
    span request;
    if (!take_until_quote(&line, &request)) {
        return "it ends inside the request";
    }
    if (!set_time(reader, time)) {
        return bad_time;
    }
    if (!set_client(reader, client)) {
        return no_client;
    }
    set_request_line(reader, span_trim(request));
    skip_blanks(&line);
    offer_header(reader, SPAN("User-Agent"), unless_dash(take_field(&line)));
    reader->entry.facts.format = FORMAT_ALB;
    if (classic) {
        reader->entry.facts.duration_us = processing_us;
    } else {
        find_arrival(reader, line, processing_us);
    }
    return NULL;
}
