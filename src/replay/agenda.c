#include "replay/agenda.h"

#include "replay/memory.h"

void agenda_add(struct agenda *agenda, int64_t time_us, void *subject) {
    agenda->items =
        with_room(agenda->items, agenda->count, &agenda->capacity, sizeof *agenda->items);
    size_t place = agenda->count++;
    for (; place > 0 && agenda->items[(place - 1) / 2].time_us > time_us; place = (place - 1) / 2) {
        agenda->items[place] = agenda->items[(place - 1) / 2];
    }
    agenda->items[place] = (struct appointment){time_us, subject};
}

struct appointment agenda_take(struct agenda *agenda) {
    struct appointment *items = agenda->items;
    const struct appointment earliest = items[0];
    const struct appointment moved = items[--agenda->count];
    size_t place = 0;
    for (size_t child = 1; child < agenda->count; place = child, child = 2 * child + 1) {
        child += child + 1 < agenda->count && items[child + 1].time_us < items[child].time_us;
        if (items[child].time_us >= moved.time_us) {
            break;
        }
        items[place] = items[child];
    }
    items[place] = moved;
    return earliest;
}

void agenda_free(struct agenda *agenda) {
    free(agenda->items);
    *agenda = (struct agenda){0};
}
