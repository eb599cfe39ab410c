/* Holds an image to everything that the engine takes for granted of its own state. */
#include "limit/image_layout.h"

bool image_split(struct word_reader image, struct image_parts *parts) {
    const uint64_t *head = words_take(&image, 1, WORDS_IN(struct image_head));
    if (head == NULL) {
        return false;
    }
    memcpy(&parts->head, head, sizeof parts->head);
    parts->entries = words_take(&image, parts->head.entry_count, WORDS_IN(struct entry));
    parts->logs = words_take(&image, parts->head.log_word_count, 1);
    parts->terms = words_take(&image, parts->head.terms_count, WORDS_IN(struct terms));
    parts->cells = words_take(&image, parts->head.cell_count, WORDS_IN(struct cell));
    return !image.failed && image.left == 0;
}

static bool is_time(int64_t time_us) {
    return time_us >= -IMAGE_TIME_MAX_US && time_us <= IMAGE_TIME_MAX_US;
}

static bool head_is_sound(const struct image_head *head) {
    const uint64_t count = head->shard_count;
    return head->shard < count && count <= TERMS_ID_MASK + 1 && (count & (count - 1)) == 0 &&
           is_time(head->now_us) && is_time(head->wall_ahead_us) && is_time(head->stepped_us) &&
           is_time(head->wall_ahead_before_us);
}

static bool state_is_sound(const struct terms *terms, struct state state, int64_t now_us) {
    /* The longest is a sliding_window of 50 years whose window a clock step has stretched. */
    if (!is_time(state.expires_us) || state.expires_us - now_us > 2 * DURATION_MAX_US ||
        terms->period_us < 0 || terms->period_us > DURATION_MAX_US) {
        return false;
    }
    switch (terms->algorithm) {
    case ALGORITHM_TOKEN_BUCKET:
    case ALGORITHM_LEAKY_BUCKET:
        return terms->period_us > 0 && state.bucket.early < terms->count &&
               terms->count <= UINT32_MAX;
    case ALGORITHM_FIXED_WINDOW:
        return state.spent > 0 && state.spent <= SPENT_MAX;
    case ALGORITHM_SLIDING_LOG:
        return terms->period_us > 0 && state.detail / 2 <= SPENT_MAX && state.detail != 1 &&
               state.expires_us - terms->period_us <= now_us;
    case ALGORITHM_SLIDING_WINDOW:
        return terms->period_us > 0 && state.windows.current > 0;
    default:
        return false;
    }
}

/* Logs lie one after another, in the order of their entries. */
static bool log_is_sound(struct word_reader *logs, int64_t newest_us) {
    const uint64_t count = words_take_one(logs);
    const uint64_t *record = words_take(logs, count, 2);
    int64_t last_us = -IMAGE_TIME_MAX_US;
    for (uint64_t i = 0; record != NULL && i < count; i++, record += 2) {
        if ((int64_t)record[0] <= last_us || record[1] > SPENT_MAX) {
            return false;
        }
        last_us = (int64_t)record[0];
    }
    return record != NULL && count > 0 && last_us == newest_us;
}

static bool entries_are_sound(const struct image_parts *parts) {
    struct word_reader logs = {parts->logs, parts->head.log_word_count, false};
    uint64_t last_tag = TERMS_ID_MASK;
    for (size_t i = 0; i < parts->head.entry_count; i++) {
        const struct entry entry = image_entry(parts, i);
        if (entry.tag <= last_tag || (entry.tag & TERMS_ID_MASK) >= parts->head.terms_count) {
            return false;
        }
        last_tag = entry.tag | TERMS_ID_MASK;
        const struct terms terms = image_terms(parts, entry.tag);
        if (!state_is_sound(&terms, entry.state, parts->head.now_us) ||
            (image_has_log(&terms, entry.state) &&
             (entry.state.detail / 2 != (uint64_t)(logs.next - parts->logs) ||
              !log_is_sound(&logs, entry.state.expires_us - terms.period_us)))) {
            return false;
        }
    }
    return true;
}

bool image_is_sound(struct word_reader image) {
    struct image_parts parts;
    if (!image_split(image, &parts) || !head_is_sound(&parts.head)) {
        return false;
    }
    for (size_t i = 0; i < parts.head.cell_count; i++) {
        const struct cell cell = image_cell(&parts, i);
        if (cell.state.expires_us > parts.head.now_us &&
            (cell.terms.algorithm == ALGORITHM_SLIDING_LOG ||
             !state_is_sound(&cell.terms, cell.state, parts.head.now_us))) {
            return false;
        }
    }
    return entries_are_sound(&parts);
}
