/* How often requests found their bucket dry, in each of the last week's hours. */
#pragma once

#include "base/words.h"

enum { HEAT_MAP_HOURS = 7 * 24 };

struct heat_cell {
    uint64_t hour; /* since the Unix epoch */
    uint64_t requests;
    uint64_t dry;
};

/* Zeroed, it is empty. */
struct heat_map {
    struct heat_cell cells[HEAT_MAP_HOURS];
};

void heat_map_add(struct heat_map *map, uint64_t hour, uint64_t requests, uint64_t dry);

/* Its counts are zero unless the map still has that hour. */
struct heat_cell heat_map_at(const struct heat_map *map, uint64_t hour);

/* The number of cells in use, then three words for each. Saved state has this form. */
void heat_map_write(const struct heat_map *map, struct words *words);
void heat_map_read(struct heat_map *map, struct word_reader *reader);
