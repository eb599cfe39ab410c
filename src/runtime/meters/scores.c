#include "runtime/meters/scores.h"

#include <search.h>
#include <stdlib.h>

static int compare(const void *a, const void *b) {
    const struct score *left = a;
    const struct score *right = b;
    if (left->kind != right->kind || left->name.length != right->name.length) {
        return left->kind != right->kind                ? (int)left->kind - (int)right->kind
               : left->name.length < right->name.length ? -1
                                                        : 1;
    }
    return memcmp(left->name.data, right->name.data, left->name.length);
}

struct score *scores_find(struct scores *scores, enum score_kind kind, span name) {
    struct score **found =
        tfind(&(struct score){.kind = kind, .name = name}, &scores->tree, compare);
    if (found != NULL) {
        return *found;
    }
    const size_t name_rows = name.length / sizeof(struct score_row) + 1;
    const size_t size =
        sizeof(struct score) + (scores->worker_count + name_rows) * sizeof(struct score_row);
    struct score *score = aligned_alloc(alignof(struct score), size);
    if (score == NULL) {
        return NULL;
    }
    memset(score, 0, size);
    score->kind = kind;
    score->name =
        (span){memcpy(&score->rows[scores->worker_count], name.data, name.length), name.length};
    if (tsearch(score, &scores->tree, compare) == NULL) {
        free(score);
        return NULL;
    }
    list_append(&scores->all, &score->link);
    return score;
}

void scores_prune(struct scores *scores, uint64_t oldest_policy) {
    LIST_FOR_EACH (link, &scores->all) {
        struct score *score = OWNER_OF(link, struct score, link);
        if (score->last_policy < oldest_policy) {
            tdelete(score, &scores->tree, compare);
            link_remove(link);
            free(score->heat);
            free(score);
        }
    }
}

static struct score_counts rise_since(const struct score *score, struct score_counts earlier) {
    for (size_t i = 0; i < SCORE_COUNTERS; i++) {
        earlier.of[i] = score->total.of[i] - earlier.of[i];
    }
    return earlier;
}

struct score_counts score_gather(struct score *score, size_t worker_count) {
    const struct score_counts before = score->total;
    score->total = (struct score_counts){0};
    for (size_t worker = 0; worker < worker_count; worker++) {
        for (size_t i = 0; i < SCORE_COUNTERS; i++) {
            score->total.of[i] += counter_read(&score->rows[worker].counters[i]);
        }
    }
    return rise_since(score, before);
}

struct heat_map *score_heat(struct score *score) {
    if (score->heat == NULL) {
        score->heat = calloc(1, sizeof *score->heat);
    }
    return score->heat;
}

struct score_counts score_recent(const struct score *score, enum range range) {
    return rise_since(score, score->at_previous_start[range]);
}
