#include "policy/overload.h"

enum { CONCURRENCY_MAX = 1000 * 1000 };

bool read_max_concurrency(struct reader *reader, const struct node *value,
                          const struct setting *setting, void *field) {
    struct max_concurrency *most = field;
    const span text = value->kind == NODE_TEXT ? span_trim(value->text) : SPAN("");
    uint64_t count = 0;
    most->automatic = span_equal_folded(text, SPAN("auto"));
    if (!most->automatic && (!span_to_u64(text, &count) || count == 0 || count > CONCURRENCY_MAX)) {
        return reject_value(reader, value, setting, "auto or a number from 1 to 1000000");
    }
    most->count = (unsigned)count;
    return true;
}

/* Reads one of three words as -1, 0 or 1. */
static bool read_step(struct reader *reader, const struct node *value, const char *const *words,
                      int *step) {
    unsigned position = 0;
    const bool sound =
        read_word(reader, value, &(struct setting){.name = "priority", .words = words}, &position);
    *step = sound ? (int)position - 1 : 0;
    return sound;
}

bool read_priority(struct reader *reader, const struct node *value, const struct setting *setting,
                   void *field) {
    (void)setting;
    static const char *const words[] = {"low", "normal", "critical", NULL};
    return read_step(reader, value, words, field);
}

static bool read_plan_priority(struct reader *reader, const struct node *value,
                               const struct setting *setting, void *field) {
    (void)setting;
    static const char *const words[] = {"lower", "same", "higher", NULL};
    return read_step(reader, value, words, field);
}

bool read_plan_priorities(struct reader *reader, const struct node *value,
                          const struct setting *setting, void *field) {
    static const struct setting plan_settings[] = {
        {.name = "priority", .read = read_plan_priority, .example = "higher", .required = true},
        {0}};
    struct name_index *plans = field;
    const size_t faults_before = reader->faults.count;
    const size_t count = count_named(reader, value, setting);
    int *steps = reader_alloc(reader, value, count, sizeof *steps);
    plans->ignores_case = true;
    for (size_t i = 0; steps != NULL && i < count; i++) {
        span name = {0};
        if (read_new_name(reader, node_key(value, i), "plan", plans, &name) &&
            read_settings(reader, node_value(value, i), "a top-level plan", plan_settings,
                          &steps[i])) {
            reader_index(reader, value, plans, name, &steps[i]);
        }
    }
    return reader->faults.count == faults_before;
}

enum priority priority_for_plan(enum priority priority, const struct name_index *plans, span plan) {
    const int *step = name_index_find(plans, plan);
    const int moved = priority + (step != NULL ? *step : 0);
    return moved < PRIORITY_LOW || moved > PRIORITY_CRITICAL ? priority : moved;
}

bool read_percentage(struct reader *reader, const struct node *value, const struct setting *setting,
                     void *field) {
    span rest = value->kind == NODE_TEXT ? span_trim(value->text) : SPAN("");
    const bool has_sign = rest.length > 0 && rest.data[rest.length - 1] == '%';
    uint64_t percent = 0;
    if (!has_sign || !span_to_u64(span_trim(span_first(rest, rest.length - 1)), &percent) ||
        percent < 1 || percent > 99) {
        return reject_value(reader, value, setting, "a share from 1% to 99%");
    }
    *(unsigned *)field = (unsigned)percent;
    return true;
}
