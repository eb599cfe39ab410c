#include "observe/access_line.h"

#include "base/clock.h"
#include "base/json_text.h"

static span shortened(span value) {
    return value.length > ACCESS_VALUE_MAX ? span_first(value, ACCESS_VALUE_MAX) : value;
}

static span without_query(span target) {
    return span_cut(&target, '?');
}

static span stamp_of(struct access_writer *writer, int64_t wall_ns) {
    const time_t second = wall_ns / SECOND_NS;
    if (second != writer->second || writer->stamp_length == 0) {
        struct tm fields;
        gmtime_r(&second, &fields);
        writer->second = second;
        writer->stamp_length =
            writer->format == ACCESS_JSON
                ? strftime(writer->stamp, sizeof writer->stamp, "%Y-%m-%dT%H:%M:%S", &fields)
                : strftime(writer->stamp, sizeof writer->stamp, "[%d/%b/%Y:%H:%M:%S +0000]",
                           &fields);
    }
    return (span){writer->stamp, writer->stamp_length};
}

static void add_member(struct text *line, span opening, span value) {
    text_add(line, opening);
    text_add_json_string(line, shortened(value));
}

static void add_optional_member(struct text *line, span opening, span value) {
    if (value.length > 0) {
        add_member(line, opening, value);
    }
}

static void add_wait(struct text *line, span opening, int64_t wait_ns) {
    if (wait_ns == ACCESS_RETRY_NEVER) {
        text_add(line, opening);
        text_add(line, SPAN("null"));
    } else if (wait_ns > 0) {
        text_add(line, opening);
        text_add_decimal(line, (uint64_t)((wait_ns - 1) / MILLISECOND_NS + 1));
    }
}

void access_parts_add(struct access_parts *parts, span label, uint64_t number) {
    for (size_t i = 0; i < parts->count; i++) {
        if (span_equal_folded(parts->items[i].label, label)) {
            return;
        }
    }
    if (parts->count < ACCESS_PARTS_MAX && label.length <= ACCESS_LABEL_MAX) {
        parts->items[parts->count].label = label;
        parts->items[parts->count++].number = number;
    }
}

static void add_parts(struct text *line, span opening, const struct access_parts *parts,
                      bool hashes) {
    for (size_t i = 0; parts != NULL && i < parts->count; i++) {
        add_member(line, i == 0 ? opening : SPAN(","), parts->items[i].label);
        if (hashes) {
            text_add(line, SPAN(":\"#"));
            text_add_hex(line, parts->items[i].number, 16);
            text_add_char(line, '"');
        } else {
            text_add_char(line, ':');
            text_add_decimal(line, parts->items[i].number);
        }
        text_add(line, i + 1 == parts->count ? SPAN("}") : SPAN(""));
    }
}

static void write_json(span stamp, const struct access_entry *entry, struct text *line) {
    text_add(line, SPAN("{\"time\":\""));
    text_add(line, stamp);
    text_add_char(line, '.');
    text_add_padded(line, (uint64_t)(entry->arrival_wall_ns % SECOND_NS / MICROSECOND_NS), 6);
    add_member(line, SPAN("Z\",\"ip\":"), entry->ip);
    add_member(line, SPAN(",\"method\":"), entry->method);
    add_optional_member(line, SPAN(",\"host\":"), entry->host);
    add_member(line, SPAN(",\"path\":"), without_query(entry->target));
    text_add(line, SPAN(",\"status\":"));
    text_add_decimal(line, entry->status);
    text_add(line, SPAN(",\"bytes\":"));
    text_add_decimal(line, entry->body_bytes);
    if (entry->route.length > 0) {
        add_member(line, SPAN(",\"route\":"), entry->route);
    } else {
        text_add(line, SPAN(",\"route\":null"));
    }
    add_member(line, SPAN(",\"outcome\":"), entry->outcome);
    text_add(line, SPAN(",\"duration_ms\":"));
    text_add_decimal(line, (uint64_t)(entry->duration_ns / MILLISECOND_NS));
    text_add_char(line, '.');
    text_add_padded(line, (uint64_t)(entry->duration_ns % MILLISECOND_NS / MICROSECOND_NS), 3);
    add_member(line, SPAN(",\"request_id\":"), entry->request_id);
    add_optional_member(line, SPAN(",\"limit\":"), entry->limit);
    add_wait(line, SPAN(",\"retry_after_ms\":"), entry->retry_after_ns);
    add_wait(line, SPAN(",\"delay_ms\":"), entry->delay_ns);
    add_optional_member(line, SPAN(",\"shadow\":"), entry->shadow);
    add_optional_member(line, SPAN(",\"user\":"), entry->user);
    add_optional_member(line, SPAN(",\"tenant\":"), entry->tenant);
    add_optional_member(line, SPAN(",\"api_key\":"), entry->api_key);
    add_optional_member(line, SPAN(",\"plan\":"), entry->plan);
    add_parts(line, SPAN(",\"keys\":{"), entry->keys, true);
    add_parts(line, SPAN(",\"costs\":{"), entry->costs, false);
    add_parts(line, SPAN(",\"settled\":{"), entry->settled, false);
    text_add(line, entry->refunded ? SPAN(",\"refunded\":true") : SPAN(""));
    add_optional_member(line, SPAN(",\"error\":"), entry->error);
    text_add(line, SPAN("}\n"));
}

/* As nginx does: a dash for nothing, and \xHH for whatever could end the field or the line. */
static void add_escaped(struct text *line, span value, bool quoted) {
    value = value.length == 0 ? SPAN("-") : shortened(value);
    for (size_t i = 0; i < value.length; i++) {
        const uint8_t byte = (uint8_t)value.data[i];
        if (byte < (quoted ? ' ' : '!') || byte > '~' || byte == '"' || byte == '\\') {
            text_add(line, SPAN("\\x"));
            text_add_hex(line, byte, 2);
        } else {
            text_add_char(line, (char)byte);
        }
    }
}

static void write_combined(span stamp, const struct access_entry *entry, struct text *line) {
    add_escaped(line, entry->ip, false);
    text_add(line, SPAN(" - "));
    add_escaped(line, entry->user, false);
    text_add_char(line, ' ');
    text_add(line, stamp);
    text_add(line, SPAN(" \""));
    add_escaped(line, entry->method, false);
    if (entry->method.length > 0) {
        text_add_char(line, ' ');
        add_escaped(line, without_query(entry->target), false);
        text_add_char(line, ' ');
        text_add(line, entry->version);
    }
    text_add(line, SPAN("\" "));
    text_add_decimal(line, entry->status);
    text_add_char(line, ' ');
    text_add_decimal(line, entry->body_bytes);
    text_add(line, SPAN(" \""));
    add_escaped(line, without_query(entry->referer), true);
    text_add(line, SPAN("\" \""));
    add_escaped(line, entry->user_agent, true);
    text_add(line, SPAN("\"\n"));
}

void access_line_write(struct access_writer *writer, const struct access_entry *entry,
                       struct text *line) {
    const span stamp = stamp_of(writer, entry->arrival_wall_ns);
    (writer->format == ACCESS_JSON ? write_json : write_combined)(stamp, entry, line);
}
