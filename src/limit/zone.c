#include "limit/zone.h"

#include <errno.h>
#include <stdlib.h>

#include "limit/zone_rule.h"

enum { HEADER_BYTES = 44, TYPE_BYTES = 6, OFFSET_MAX_S = 26 * 3600 };

struct zone_change {
    int64_t at_s;
    int32_t offset_s;
};

struct zone {
    int32_t first_offset_s;
    bool has_rule;
    struct zone_rule rule;
    size_t change_count;
    struct zone_change changes[];
};

/* The parts of one of a file's two data blocks. The first has 4-byte times, the second 8-byte. */
struct block {
    size_t time_bytes;
    size_t change_count;
    size_t type_count;
    size_t leap_count;
    const char *times;
    const char *type_indexes;
    const char *types;
};

static uint64_t read_unsigned(const char *bytes, size_t length) {
    uint64_t value = 0;
    for (size_t i = 0; i < length; i++) {
        value = value << 8 | (unsigned char)bytes[i];
    }
    return value;
}

static int64_t read_signed(const char *bytes, size_t length) {
    const uint64_t value = read_unsigned(bytes, length);
    return length == 4 ? (int32_t)(uint32_t)value : (int64_t)value;
}

static bool take_block(span *rest, size_t time_bytes, struct block *block) {
    if (rest->length < HEADER_BYTES || !span_starts_with(*rest, SPAN("TZif"))) {
        return false;
    }
    enum { UT_FLAGS, STANDARD_FLAGS, LEAPS, CHANGES, TYPES, NAME_BYTES, FIELDS };
    uint64_t counts[FIELDS];
    for (size_t i = 0; i < FIELDS; i++) {
        counts[i] = read_unsigned(rest->data + 20 + 4 * i, 4);
    }
    const uint64_t length = HEADER_BYTES + counts[CHANGES] * (time_bytes + 1) +
                            counts[TYPES] * TYPE_BYTES + counts[NAME_BYTES] +
                            counts[LEAPS] * (time_bytes + 4) + counts[STANDARD_FLAGS] +
                            counts[UT_FLAGS];
    if (length > rest->length || counts[TYPES] == 0) {
        return false;
    }
    *block = (struct block){.time_bytes = time_bytes,
                            .change_count = counts[CHANGES],
                            .type_count = counts[TYPES],
                            .leap_count = counts[LEAPS],
                            .times = rest->data + HEADER_BYTES};
    block->type_indexes = block->times + block->change_count * time_bytes;
    block->types = block->type_indexes + block->change_count;
    *rest = span_after(*rest, length);
    return true;
}

static bool read_offset(const struct block *block, size_t type, int32_t *offset_s) {
    if (type >= block->type_count) {
        return false;
    }
    *offset_s = (int32_t)read_signed(block->types + type * TYPE_BYTES, 4);
    return *offset_s > -OFFSET_MAX_S && *offset_s < OFFSET_MAX_S;
}

static bool read_changes(const struct block *block, struct zone *zone) {
    zone->change_count = block->change_count;
    for (size_t i = 0; i < block->change_count; i++) {
        struct zone_change *change = &zone->changes[i];
        change->at_s = read_signed(block->times + i * block->time_bytes, block->time_bytes);
        if ((i > 0 && change->at_s <= change[-1].at_s) ||
            !read_offset(block, (unsigned char)block->type_indexes[i], &change->offset_s)) {
            return false;
        }
    }
    return read_offset(block, 0, &zone->first_offset_s);
}

static bool read_footer(span footer, struct zone *zone) {
    if (footer.length < 2 || footer.data[0] != '\n' || footer.data[footer.length - 1] != '\n') {
        return false;
    }
    zone->has_rule = footer.length > 2;
    return !zone->has_rule ||
           zone_rule_parse((span){footer.data + 1, footer.length - 2}, &zone->rule);
}

static struct zone *fail(struct error *error, int cause, const char *message) {
    error_set(error, "%s", message);
    errno = cause;
    return NULL;
}

struct zone *zone_parse(span bytes, struct error *error) {
    static const char damaged[] = "the time zone's file is damaged; reinstall tzdata";
    span rest = bytes;
    struct block block;
    if (!take_block(&rest, 4, &block)) {
        return fail(error, EINVAL, damaged);
    }
    const bool has_second_block = bytes.data[4] != '\0';
    if (has_second_block && !take_block(&rest, 8, &block)) {
        return fail(error, EINVAL, damaged);
    }
    if (block.leap_count > 0) {
        return fail(error, EINVAL, "this time zone counts leap seconds; use one outside right/");
    }
    struct zone *zone = calloc(1, sizeof *zone + block.change_count * sizeof zone->changes[0]);
    if (zone == NULL) {
        return fail(error, ENOMEM, "out of memory");
    }
    if (!read_changes(&block, zone) || (has_second_block && !read_footer(rest, zone))) {
        free(zone);
        return fail(error, EINVAL, damaged);
    }
    return zone;
}

struct zone *zone_utc(struct error *error) {
    struct zone *zone = calloc(1, sizeof *zone);
    return zone != NULL ? zone : fail(error, ENOMEM, "out of memory");
}

void zone_free(struct zone *zone) {
    free(zone);
}

static struct zone_stretch stretch_at(const struct zone *zone, int64_t unix_s) {
    if (zone == NULL) {
        return (struct zone_stretch){0, INT64_MAX};
    }
    size_t passed = 0;
    for (size_t end = zone->change_count; passed < end;) {
        const size_t middle = passed + (end - passed) / 2;
        if (zone->changes[middle].at_s <= unix_s) {
            passed = middle + 1;
        } else {
            end = middle;
        }
    }
    const bool past_all = passed == zone->change_count;
    if (past_all && zone->has_rule) {
        return zone_rule_at(&zone->rule, unix_s);
    }
    return (struct zone_stretch){passed == 0 ? zone->first_offset_s
                                             : zone->changes[passed - 1].offset_s,
                                 past_all ? INT64_MAX : zone->changes[passed].at_s};
}

int32_t zone_offset_s(const struct zone *zone, int64_t unix_s) {
    return stretch_at(zone, unix_s).offset_s;
}

int64_t zone_next_change_s(const struct zone *zone, int64_t unix_s) {
    return stretch_at(zone, unix_s).until_s;
}
