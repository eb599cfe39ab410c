#include "policy/ban.h"

#include "policy/rules.h"

enum { REFUSALS_BEFORE_BAN_MAX = 10000 };

static bool read_after(struct reader *reader, const struct node *value,
                       const struct setting *setting, void *field) {
    struct rule_settings settings = {.algorithm = ALGORITHM_SLIDING_LOG, .has_rate = true};
    struct rule_error fault;
    return read_rate(reader, value, setting, &settings.rate) &&
           ((settings.rate.count > 0 && settings.rate.count <= REFUSALS_BEFORE_BAN_MAX &&
             rule_build(&settings, field, &fault)) ||
            reject_value(reader, value, setting, "from 1 to 10000 refusals in a period"));
}

static const struct setting ban_settings[] = {
    {SETTING(struct policy_ban, after, read_after), .example = "20/min", .required = true},
    {.name = "for",
     .read = read_duration,
     .offset = offsetof(struct policy_ban, duration_ns),
     .example = "1h",
     .required = true,
     .least = 1},
    {0},
};

bool read_ban(struct reader *reader, const struct node *value, const struct setting *setting,
              void *field) {
    return read_settings(reader, value, setting->name, ban_settings, field);
}
