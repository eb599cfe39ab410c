#include "base/address_set.h"

#include <endian.h>
#include <stdlib.h>

__extension__ typedef unsigned __int128 address_number;

struct interval {
    address_number first;
    address_number last;
};

/*
 * Disjoint intervals in order. The numbers from the lowest to the highest are cut into about as
 * many equal slices as there are intervals, so a search starts among the few of one slice.
 */
struct address_family {
    address_number lowest;
    address_number highest;
    unsigned slice_bits;
    uint32_t *slices; /* for each slice, the first interval that ends in it or later */
    size_t count;
    struct interval intervals[];
};

static address_number number_of(const struct address *address) {
    uint64_t halves[2];
    memcpy(halves, address->bytes, sizeof halves);
    return (address_number)be64toh(halves[0]) << 64 | be64toh(halves[1]);
}

static int compare_starts(const void *a, const void *b) {
    const address_number left = ((const struct interval *)a)->first;
    const address_number right = ((const struct interval *)b)->first;
    return (left > right) - (left < right);
}

static void merge_overlaps(struct address_family *family) {
    qsort(family->intervals, family->count, sizeof *family->intervals, compare_starts);
    struct interval *kept = family->intervals;
    for (size_t i = 1; i < family->count; i++) {
        if (family->intervals[i].first > kept->last) {
            *++kept = family->intervals[i];
        } else if (family->intervals[i].last > kept->last) {
            kept->last = family->intervals[i].last;
        }
    }
    family->count = (size_t)(kept - family->intervals) + 1;
    family->lowest = family->intervals[0].first;
    family->highest = kept->last;
}

static size_t slice_of(const struct address_family *family, address_number number) {
    return (size_t)((number - family->lowest) >> family->slice_bits);
}

static bool cut_slices(struct address_family *family, struct arena *arena) {
    family->slice_bits = 0;
    while ((family->highest - family->lowest) >> family->slice_bits > family->count) {
        family->slice_bits++;
    }
    const size_t slice_count = slice_of(family, family->highest) + 1;
    family->slices = arena_calloc(arena, slice_count + 1, sizeof *family->slices);
    if (family->slices == NULL) {
        return false;
    }
    uint32_t interval = 0;
    for (size_t slice = 0; slice < slice_count; slice++) {
        while (slice_of(family, family->intervals[interval].last) < slice) {
            interval++;
        }
        family->slices[slice] = interval;
    }
    family->slices[slice_count] = (uint32_t)(family->count - 1);
    return true;
}

static bool build_family(const struct address_family **built, bool ipv4, struct arena *arena,
                         const struct address_range *ranges, size_t count) {
    size_t members = 0;
    for (size_t i = 0; i < count; i++) {
        members += address_is_ipv4(&ranges[i].first) == ipv4;
    }
    if (members == 0) {
        return true;
    }
    struct address_family *family =
        arena_alloc(arena, sizeof *family + members * sizeof *family->intervals);
    if (family == NULL) {
        return false;
    }
    family->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (address_is_ipv4(&ranges[i].first) == ipv4) {
            family->intervals[family->count++] =
                (struct interval){number_of(&ranges[i].first), number_of(&ranges[i].last)};
        }
    }
    merge_overlaps(family);
    *built = family;
    return cut_slices(family, arena);
}

bool address_set_build(struct address_set *set, struct arena *arena,
                       const struct address_range *ranges, size_t count) {
    *set = (struct address_set){0};
    return count <= UINT32_MAX && build_family(&set->ipv4, true, arena, ranges, count) &&
           build_family(&set->ipv6, false, arena, ranges, count);
}

bool address_set_search(const struct address_set *set, const struct address *address) {
    const struct address_family *family = address_is_ipv4(address) ? set->ipv4 : set->ipv6;
    const address_number number = number_of(address);
    if (family == NULL || number < family->lowest || number > family->highest) {
        return false;
    }
    const size_t slice = slice_of(family, number);
    size_t low = family->slices[slice];
    for (size_t high = family->slices[slice + 1]; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (family->intervals[middle].last < number) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return family->intervals[low].first <= number;
}
