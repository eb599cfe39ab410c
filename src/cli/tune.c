#include <stdlib.h>

#include "cli/commands.h"
#include "cli/log_operands.h"
#include "cli/options.h"
#include "replay/log/stamp.h"
#include "replay/tune/statistics.h"
#include "replay/tune/tuning.h"

enum { DEFAULT_SHARE_PPM = 999000 };

/* 99.9%, 99.9 and 0.999 are one share: under 50% none makes sense, so no number is ambiguous. */
static bool parse_share(const char *argument, uint32_t *share_ppm) {
    span rest = span_of(argument);
    const span number = span_trim(span_cut(&rest, '%'));
    int64_t parts = 0;
    if (rest.length > 0 || !decimal_parse(number, 6, &parts)) {
        return false;
    }
    parts /= parts > PARTS_PER_MILLION || strchr(argument, '%') != NULL ? 100 : 1;
    *share_ppm = (uint32_t)parts;
    return parts >= PARTS_PER_MILLION / 2 && parts <= PARTS_PER_MILLION;
}

int command_tune(int argc, char **argv) {
    const char *share = NULL;
    const char *json = NULL;
    const struct command_option options[] = {
        {"--share", &share, false}, {"--json", &json, true}, {0}};
    const int operand_count = parse_options(argc, argv, options);
    struct tuning tuning = {.share_ppm = DEFAULT_SHARE_PPM};
    if (operand_count < 0) {
        return EXIT_USAGE;
    }
    if (share != NULL && !parse_share(share, &tuning.share_ppm)) {
        return usage_error(argv[0], "--share is from 50%% to 100%%, such as 99.9%%, not \"%s\"",
                           share);
    }
    struct policy *policy = take_log_operands(operand_count, argv, &tuning.replay);
    const bool done = policy != NULL && tuning_run(&tuning);
    if (done) {
        (json != NULL ? tuning_print_json : tuning_print_text)(stdout, &tuning);
    }
    tuning_release(&tuning);
    policy_free(policy);
    return done ? EXIT_SUCCESS : EXIT_USAGE;
}
