#include "replay/report/phrases.h"

#include <inttypes.h>

struct words logs_words(const struct log_survey *survey) {
    struct words formats = {""};
    for (size_t i = 0; i < FORMAT_COUNT; i++) {
        if (survey->by_format[i] > 0) {
            formats = words_printf("%s%s%s", formats.text, formats.text[0] != '\0' ? ", " : "",
                                   log_format_name((enum log_format)i));
        }
    }
    const struct words name = survey->file_count == 1 ? shown(span_of(survey_file_name(survey, 0)))
                                                      : counted(survey->file_count, "log");
    return words_printf("%s (%s format)", name.text, formats.text);
}

static bool within_one_date(const struct log_survey *survey) {
    return survey->first_us / DAY_US == survey->last_us / DAY_US;
}

struct words period_of_log(const struct log_survey *survey) {
    return words_printf(
        "%s to %s %s (%s)", time_words(survey->first_us, DATE_AND_TIME).text,
        time_words(survey->last_us, within_one_date(survey) ? "%H:%M:%S" : DATE_AND_TIME).text,
        survey->zoneless ? "as logged" : "UTC",
        duration_words(survey->last_us - survey->first_us).text);
}

struct words place_words(const struct log_survey *survey, uint32_t file, uint64_t line) {
    return survey->file_count == 1
               ? words_printf("line %" PRIu64, line)
               : words_printf("%s:%" PRIu64, shown(span_of(survey_file_name(survey, file))).text,
                              line);
}

struct words clock_words(const struct log_survey *survey, int64_t time_us) {
    return time_words(time_us, within_one_date(survey) ? "%H:%M:%S" : "%b %d %H:%M");
}

struct words touched_words(const struct log_survey *survey, const struct member *member) {
    const struct words first = clock_words(survey, member->first_touched_us);
    const struct words last = clock_words(survey, member->last_touched_us);
    return strcmp(first.text, last.text) == 0 ? first
                                              : words_printf("%s to %s", first.text, last.text);
}

struct words limit_words(const struct policy_limit *limit) {
    return words_printf("%s, by %s%s%s%s", rule_words(&limit->own.rule).text,
                        key_parts_words(limit).text, limit->plan_count > 0 ? ", " : "",
                        limit->plan_count > 0 ? counted(limit->plan_count, "plan").text : "",
                        limit->shadow ? ", shadow" : "");
}

struct words worst_words(const struct log_survey *survey, const struct share *share) {
    const size_t worst = series_worst_step(&share->series);
    const struct counts *step = &share->series.steps[worst];
    return words_printf("Worst in the %s from %s: %s of %s %s.",
                        duration_words(share->series.width_us).text,
                        clock_words(survey, series_step_start_us(&share->series, worst)).text,
                        grouped(step->refused > 0 ? step->refused : step->delayed).text,
                        grouped(step->requests).text, step->refused > 0 ? "refused" : "delayed");
}

struct words verdict_words(const struct trial *trial) {
    const struct share *all = &trial->tally->all;
    const struct counts counts = all->counts;
    const enum certainty certainty = trial->caveats.overall;
    const char *opening = certainty == UNKNOWABLE ? "As far as the log can tell, it would"
                          : certainty == STAND_IN ? "Going by addresses, it would"
                                                  : "It would";
    if (counts.refused + counts.delayed == 0) {
        return words_printf("%s refuse and delay nothing.", opening);
    }
    const struct words delays =
        words_printf(" and delay %s by up to %s", grouped(counts.delayed).text,
                     duration_words(all->longest_delay_ns / MICROSECOND_NS).text);
    return words_printf("%s refuse %s%s (%s)%s, touching %s of %s (%s).", opening,
                        certainty != CERTAIN && counts.refused > 0 ? "about " : "",
                        counted(counts.refused, "request").text,
                        percent(counts.refused, counts.requests).text,
                        counts.delayed > 0 ? delays.text : "", grouped(all->roster.touched).text,
                        counted(all->roster.count, "client").text,
                        percent(all->roster.touched, all->roster.count).text);
}

struct words turned_away_words(const struct tally *tally) {
    const struct {
        uint64_t count;
        const char *fate;
    } fates[] = {
        {tally->unrouted, "with no route (404)"},
        {tally->outcomes[REQUEST_DENIED] - tally->unrouted, "malformed or forbidden (400, 403)"},
        {tally->outcomes[REQUEST_UNAUTHORIZED], "unauthorized (401)"},
    };
    struct words words = {""};
    for (size_t i = 0; i < COUNT_OF(fates); i++) {
        if (fates[i].count > 0) {
            words = words_printf("%s%s %s %s", words.text,
                                 words.text[0] == '\0' ? "Turned away besides:" : ",",
                                 grouped(fates[i].count).text, fates[i].fate);
        }
    }
    return words.text[0] == '\0' ? words : words_printf("%s.", words.text);
}

struct words difference_words(const struct trial *trial, const struct share *only) {
    const struct words file = shown(trial->tally->policy->file);
    if (only->counts.refused == 0) {
        return words_printf("%s refuses nothing that the other does not.", file.text);
    }
    return words_printf("Only %s refuses %s, from %s.", file.text,
                        counted(only->counts.refused, "request").text,
                        counted(only->roster.touched, "client").text);
}
