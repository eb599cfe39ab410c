#include "observe/heat_map.h"

void heat_map_add(struct heat_map *map, uint64_t hour, uint64_t requests, uint64_t dry) {
    const struct heat_cell cell = heat_map_at(map, hour);
    map->cells[hour % HEAT_MAP_HOURS] =
        (struct heat_cell){hour, cell.requests + requests, cell.dry + dry};
}

struct heat_cell heat_map_at(const struct heat_map *map, uint64_t hour) {
    const struct heat_cell *cell = &map->cells[hour % HEAT_MAP_HOURS];
    return cell->hour == hour ? *cell : (struct heat_cell){.hour = hour};
}

void heat_map_write(const struct heat_map *map, struct words *words) {
    uint64_t used = 0;
    for (size_t i = 0; i < HEAT_MAP_HOURS; i++) {
        used += map->cells[i].requests > 0;
    }
    words_add(words, used);
    for (size_t i = 0; i < HEAT_MAP_HOURS; i++) {
        if (map->cells[i].requests > 0) {
            words_add_bytes(words, &map->cells[i], sizeof map->cells[i]);
        }
    }
}

void heat_map_read(struct heat_map *map, struct word_reader *reader) {
    for (uint64_t left = words_take_one(reader); left > 0 && !reader->failed; left--) {
        const uint64_t *cell = words_take(reader, 1, 3);
        if (cell != NULL) {
            heat_map_add(map, cell[0], cell[1], cell[2]);
        }
    }
}
