/* Any text that reads as a rate makes, with any algorithm, either an error or a working rule. */
#include "limit/rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const span text = {(const char *)data, size};
    struct error error;
    int64_t duration_ns = 0;
    INVARIANT(!duration_parse(text, &duration_ns, &error) || duration_ns >= 0);

    struct rule_settings settings = {.has_rate = true};
    if (!rate_parse(text, &settings.rate, &error)) {
        return 0;
    }
    for (; settings.algorithm < ALGORITHM_CONCURRENCY; settings.algorithm++) {
        struct rule rule;
        struct rule_error fault;
        if (rule_build(&settings, &rule, &fault) && rule.capacity > 0) {
            const struct rig rig = rig_sized(rule, TABLE_MIN_MEMORY);
            INVARIANT(take(&rig, 1, rule.capacity, at_ms(0)).allowed);
            INVARIANT(take(&rig, 1, 1, at_ms(0)).retry_after_ns > 0);
            table_free(rig.table);
        }
    }
    return 0;
}
