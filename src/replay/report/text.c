#include "replay/report/phrases.h"
#include "replay/report/report.h"
#include "replay/report/terminal.h"

enum { MEMBERS_SHOWN = 5, ROUTES_SHOWN = 25, SPARKLINE_WIDTH_MAX = 67 };

static struct words unless_zero(uint64_t number) {
    return number > 0 ? grouped(number) : (struct words){""};
}

static void print_sparkline(FILE *output, const struct log_survey *survey,
                            const struct series *series) {
    static const char *const bars[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    const size_t merged = (series->count + SPARKLINE_WIDTH_MAX - 1) / SPARKLINE_WIDTH_MAX;
    uint64_t touched[SPARKLINE_WIDTH_MAX] = {0};
    uint64_t most = 1;
    for (size_t i = 0; i < series->count; i++) {
        touched[i / merged] += series->steps[i].refused + series->steps[i].delayed;
        most = touched[i / merged] > most ? touched[i / merged] : most;
    }
    fprintf(output, "  %s ", clock_words(survey, survey->first_us).text);
    for (size_t i = 0; i * merged < series->count; i++) {
        fputs(bars[(touched[i] * (COUNT_OF(bars) - 1) + most - 1) / most], output);
    }
    fprintf(output, " %s\n", clock_words(survey, survey->last_us).text);
}

/* With no limit, the members are clients, and their other requests are not known. */
static void print_who_and_when(FILE *output, const struct log_survey *survey,
                               const struct policy *policy, const struct policy_limit *limit,
                               const struct share *share) {
    const struct roster *roster = &share->roster;
    struct text_table table = {.alignments = "lrrrll"};
    if (share->series.count > 1) {
        print_sparkline(output, survey, &share->series);
        fprintf(output, "  %s\n\n", worst_words(survey, share).text);
    }
    TEXT_TABLE_ADD(&table, "Most touched", "Requests", "Refused", "Delayed", "When", "Seen at");
    for (size_t i = 0; i < roster->ranked_count && i < MEMBERS_SHOWN; i++) {
        const struct member *member = roster->ranked[i];
        TEXT_TABLE_ADD(&table, key_words(policy, limit, member->key).text,
                       limit != NULL ? grouped(member->requests).text : "",
                       unless_zero(member->refused).text, unless_zero(member->delayed).text,
                       touched_words(survey, member).text,
                       place_words(survey, member->file, member->line).text);
    }
    text_table_print(output, "  ", &table);
    if (roster->touched > MEMBERS_SHOWN) {
        fprintf(output, "  and %s more\n", grouped(roster->touched - MEMBERS_SHOWN).text);
    }
}

static void print_limits(FILE *output, const struct trial *trial) {
    const struct policy_limits *limits = &trial->tally->policy->limits;
    struct text_table table = {.alignments = "lrrrrrl"};
    TEXT_TABLE_ADD(&table, "Limit", "Requests", "Refused", "Share", "Delayed", "Keys touched",
                   "Note");
    for (size_t i = 0; i < limits->count; i++) {
        const struct share *share = &trial->tally->limits[i].share;
        const struct counts counts = share->counts;
        const enum certainty certainty = trial->caveats.limits[i];
        if (certainty == UNKNOWABLE) {
            TEXT_TABLE_ADD(&table, limits->items[i].name.data,
                           grouped(trial->tally->limits[i].offered).text, "?", "?", "", "?",
                           "the log cannot tell");
            continue;
        }
        const bool shadow = limits->items[i].shadow;
        TEXT_TABLE_ADD(&table, limits->items[i].name.data, grouped(counts.requests).text,
                       grouped(counts.refused).text, percent(counts.refused, counts.requests).text,
                       unless_zero(counts.delayed).text,
                       words_printf("%s of %s", grouped(share->roster.touched).text,
                                    grouped(share->roster.count).text)
                           .text,
                       words_printf("%s%s%s", shadow ? "shadow" : "",
                                    shadow && certainty != CERTAIN ? ", " : "",
                                    certainty != CERTAIN ? certainty_word(certainty) : "")
                           .text);
    }
    fputs(limits->count > 0 ? "\n" : "", output);
    text_table_print(output, "  ", &table);
}

static void print_routes(FILE *output, const struct tally *tally) {
    const struct policy *policy = tally->policy;
    struct text_table table = {.alignments = "lrrrrrl"};
    size_t left_out = 0;
    TEXT_TABLE_ADD(&table, "Route", "Requests", "Refused", "Share", "Delayed", "Clients touched",
                   "Most");
    for (size_t i = 0; i < policy->routes.count; i++) {
        const struct share *share = &tally->routes[i];
        const struct counts counts = share->counts;
        if (share->roster.touched == 0 && policy->routes.count > ROUTES_SHOWN) {
            left_out++;
            continue;
        }
        TEXT_TABLE_ADD(
            &table, shown(policy->routes.items[i].name).text, grouped(counts.requests).text,
            grouped(counts.refused).text, percent(counts.refused, counts.requests).text,
            unless_zero(counts.delayed).text, grouped(share->roster.touched).text,
            share->roster.touched > 0 ? key_words(policy, NULL, share->roster.ranked[0]->key).text
                                      : "");
    }
    fputc('\n', output);
    text_table_print(output, "  ", &table);
    if (left_out > 0) {
        fprintf(output, "  No client is touched on %s.\n", counted(left_out, "further route").text);
    }
}

static void print_trial(FILE *output, const struct trial *trial) {
    const struct words turned_away = turned_away_words(trial->tally);
    print_heading(output, shown(trial->tally->policy->file).text);
    print_paragraph(output, "  ", "%s %s", verdict_words(trial).text, turned_away.text);
    print_limits(output, trial);
    print_routes(output, trial->tally);
}

static void print_difference(FILE *output, const struct log_survey *survey,
                             const struct trial *trial, const struct share *only) {
    print_heading(output, difference_words(trial, only).text);
    if (only->counts.refused > 0) {
        print_who_and_when(output, survey, trial->tally->policy, NULL, only);
    }
}

static void print_details(FILE *output, const struct replay *replay) {
    const struct policy *policy = replay->policy;
    for (size_t i = 0; i < policy->limits.count; i++) {
        const struct policy_limit *limit = &policy->limits.items[i];
        const struct share *share = &replay->trial.tally->limits[i].share;
        if (share->roster.touched > 0) {
            print_heading(output,
                          words_printf("%s: %s", limit->name.data, limit_words(limit).text).text);
            print_who_and_when(output, &replay->survey, policy, limit, share);
        }
    }
}

void report_text(FILE *output, const struct replay *replay) {
    const struct log_survey *survey = &replay->survey;
    fprintf(output, "%s in %s\n%s\n", counted(survey->requests, "request").text,
            logs_words(survey).text, period_of_log(survey).text);
    print_trial(output, &replay->trial);
    if (replay->other_policy == NULL) {
        print_details(output, replay);
        print_caveats(output, "What the log cannot tell", &replay->trial.caveats);
    } else {
        print_trial(output, &replay->other);
        print_difference(output, survey, &replay->trial, &replay->refused_only_here);
        print_difference(output, survey, &replay->other, &replay->refused_only_there);
        const struct trial *trials[] = {&replay->trial, &replay->other};
        for (size_t i = 0; i < COUNT_OF(trials); i++) {
            const struct words file = shown(trials[i]->tally->policy->file);
            print_caveats(output, words_printf("What the log cannot tell of %s", file.text).text,
                          &trials[i]->caveats);
        }
    }
    print_unreadable(output, survey);
}
