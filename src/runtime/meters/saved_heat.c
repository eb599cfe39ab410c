/* The heat maps in saved state: the map of all routes, then a name and a map for each limit. */
#include <stdlib.h>

#include "runtime/meters/recorder.h"

/* The version is in the name, so another version's maps are left as they are. */
#define BLOB_NAME SPAN("heat-maps-1")

void saved_heat_read(struct recorder *recorder) {
    const span blob = saved_state_blob(recorder->saved, BLOB_NAME);
    struct word_reader reader = {.next = (const void *)blob.data,
                                 .left = blob.length / sizeof(uint64_t)};
    heat_map_read(&recorder->heat, &reader);
    while (reader.left > 0 && !reader.failed) {
        const span name = words_take_span(&reader);
        struct score *score =
            name.length > 0 ? scores_find(&recorder->scores, SCORE_OF_LIMIT, name) : NULL;
        if (score == NULL || score_heat(score) == NULL) {
            return;
        }
        heat_map_read(score->heat, &reader);
    }
}

bool saved_heat_keep(const struct recorder *recorder) {
    struct words words = {0};
    heat_map_write(&recorder->heat, &words);
    LIST_FOR_EACH (link, &recorder->scores.all) {
        const struct score *score = OWNER_OF(link, struct score, link);
        if (score->heat != NULL) {
            words_add_span(&words, score->name);
            heat_map_write(score->heat, &words);
        }
    }
    const span bytes = {(const char *)words.items, words.count * sizeof(uint64_t)};
    const bool kept = !words.failed && saved_state_keep(recorder->saved, BLOB_NAME, bytes);
    free(words.items);
    return kept;
}
