/* The few with the highest scores. On a tie, the one offered first is ahead. Zeroed, it is empty.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { RANKED_MAX = 20 };

struct ranking {
    size_t count;
    struct ranked {
        uint32_t number;
        uint64_t score;
        uint64_t second_score;
    } items[RANKED_MAX];
};

static inline void ranking_offer(struct ranking *ranking, uint32_t number, uint64_t score,
                                 uint64_t second_score) {
    size_t place = ranking->count;
    for (; place > 0; place--) {
        const struct ranked *ahead = &ranking->items[place - 1];
        if (score != ahead->score ? score < ahead->score : second_score <= ahead->second_score) {
            break;
        }
        if (place < RANKED_MAX) {
            ranking->items[place] = *ahead;
        }
    }
    if (place < RANKED_MAX) {
        ranking->items[place] = (struct ranked){number, score, second_score};
        ranking->count += ranking->count < RANKED_MAX;
    }
}
