#include <math.h>

#include "replay/report/phrases.h"
#include "replay/report/terminal.h"
#include "replay/tune/needs.h"
#include "replay/tune/statistics.h"
#include "replay/tune/tuning.h"

enum { OUTLIERS_SHOWN = 10, OTHERS_SHOWN = 5 };

static const char *capacity_name(const struct rule *rule) {
    switch (rule->terms.algorithm) {
    case ALGORITHM_TOKEN_BUCKET:
        return "burst";
    case ALGORITHM_LEAKY_BUCKET:
        return "queue";
    case ALGORITHM_CONCURRENCY:
        return "max";
    default:
        return "count";
    }
}

static struct words keys_words(size_t part, size_t whole) {
    return words_printf("%s of %s (%s)", grouped(part).text, counted(whole, "ordinary key").text,
                        percent(part, whole).text);
}

static void print_tightness(FILE *output, const struct advice *advice) {
    const struct rule *rule = &advice->demand->rule->rule;
    const uint64_t needed =
        advice->capacity_needed -
        (rule->terms.algorithm == ALGORITHM_LEAKY_BUCKET && advice->capacity_needed > 0);
    print_paragraph(output, "  Too tight?  ", "%s It refuses %s. %s need a %s of %s.",
                    advice->hurts ? "Yes." : "No.",
                    keys_words(advice->present.ordinary_touched, advice->ordinary_keys).text,
                    rule_is_bucket(rule) ? "At this rate they" : "They", capacity_name(rule),
                    grouped(needed).text);
}

static void print_looseness(FILE *output, const struct advice *advice) {
    const struct rule *rule = &advice->demand->rule->rule;
    const struct words within =
        rule->terms.algorithm == ALGORITHM_CONCURRENCY
            ? words_printf("at once")
            : words_printf("in %s", duration_words(advice->horizon_us).text);
    const struct words stopped =
        words_printf(" It slows %s of %s.", grouped(advice->present.outliers_touched).text,
                     counted(advice->outliers, "outlier").text);
    print_paragraph(output, "  Too loose?  ", "%s One key can take %s %s, and %s would do.%s",
                    !advice->is_loose              ? "No."
                    : advice->present.refused == 0 ? "Yes: it refuses nothing."
                                                   : "Yes.",
                    grouped(rule_worst_case(rule, advice->horizon_us)).text, within.text,
                    grouped(rule_worst_case(&advice->proposal, advice->horizon_us)).text,
                    advice->outliers > 0 ? stopped.text : "");
}

static struct words confidence_words(const struct advice *advice, uint32_t share_ppm) {
    const size_t count = advice->held_out_keys;
    const double bound =
        count > 0 ? share_lower_bound(count - advice->check.held_out_touched, count) : 0;
    if (count < 30) {
        return words_printf("So few keys say nothing of others: leave room for growth.");
    }
    if (bound * PARTS_PER_MILLION >= share_ppm) {
        return words_printf("That confirms the share, with 95%% confidence.");
    }
    return words_printf("With 95%% confidence at least %.2f%% stay untouched%s.",
                        floor(bound * 1e4) / 100,
                        advice->check_passed ? "; it takes a longer log to confirm more" : "");
}

static void print_proposal(FILE *output, const struct tuning *tuning, const struct advice *advice) {
    const struct words stopped =
        words_printf(", and slows %s of %s", grouped(advice->proposed.outliers_touched).text,
                     counted(advice->outliers, "outlier").text);
    print_paragraph(output, "  Proposal    ", "%s. It refuses %s%s.",
                    rule_words(&advice->proposal).text,
                    keys_words(advice->proposed.ordinary_touched, advice->ordinary_keys).text,
                    advice->outliers > 0 ? stopped.text : "");
    const struct words split = clock_words(&tuning->replay.survey, advice->split_us);
    const struct words touched = keys_words(advice->check.held_out_touched, advice->held_out_keys);
    if (advice->widened) {
        print_paragraph(output, "  Check       ",
                        "Fitted to the requests before %s it was %s, which refused %s in the "
                        "rest and %s overall. So the proposal is fitted to the whole log, and no "
                        "part is left to "
                        "check it: run it in shadow first.",
                        split.text, rule_words(&advice->fitted).text, touched.text,
                        percent(advice->check.ordinary_touched, advice->ordinary_keys).text);
    } else {
        print_paragraph(output, "  Check       ",
                        "Fitted to the requests before %s, it refuses %s in the rest. %s",
                        split.text, touched.text, confidence_words(advice, tuning->share_ppm).text);
    }
}

static void print_misfits(FILE *output, const struct tuning *tuning, const struct advice *advice) {
    const struct policy_limit *limit = advice->demand->limit;
    const size_t total = advice->outliers + advice->present.ordinary_touched;
    struct text_table table = {.alignments = "llrrrl"};
    size_t shown_counts[2] = {0, 0};
    TEXT_TABLE_ADD(&table, "Does not fit", "", "Requests", "Refused now", "As proposed",
                   "Would fit");
    for (size_t i = 0; i < advice->misfit_count; i++) {
        const struct misfit *misfit = &advice->misfits[i];
        if (shown_counts[misfit->is_outlier] <
            (misfit->is_outlier ? OUTLIERS_SHOWN : OTHERS_SHOWN)) {
            shown_counts[misfit->is_outlier]++;
            TEXT_TABLE_ADD(&table, tuning_key_words(tuning, limit, misfit->key).text,
                           misfit->is_outlier ? "outlier" : "", grouped(misfit->requests).text,
                           grouped(misfit->refused_now).text,
                           grouped(misfit->refused_by_proposal).text,
                           rule_words(&misfit->fitting).text);
        }
    }
    fputs(total > 0 ? "\n" : "", output);
    text_table_print(output, "  ", &table);
    if (total > shown_counts[0] + shown_counts[1]) {
        fprintf(output, "  and %s more\n", grouped(total - shown_counts[0] - shown_counts[1]).text);
    }
    if (advice->outliers > 0) {
        print_paragraph(output, "  ",
                        "Outliers are far above all others, and the proposal leaves "
                        "them out. Give any that you trust a plan, or exempt them.");
    }
}

static void print_backoff(FILE *output, const struct tuning *tuning,
                          const struct limit_tuning *tuned) {
    const struct backoff_summary summary = backoff_summarise(&tuned->backoff);
    const char *opening = "  Back off?   ";
    if (summary.refusals == 0) {
        print_paragraph(output, opening, "Unknown: the log shows no refusal that a client saw.");
        return;
    }
    print_paragraph(output, opening, "%s The log shows %s of %s; %s kept retrying too early.",
                    summary.impatient_keys == 0                      ? "Yes."
                    : summary.impatient_keys == summary.refused_keys ? "No."
                                                                     : "Not all.",
                    counted(summary.refusals, "refusal").text,
                    counted(summary.refused_keys, "key").text,
                    summary.impatient_keys > 0 ? grouped(summary.impatient_keys).text : "none");
    for (size_t i = 0; i < summary.worst.count && i < OTHERS_SHOWN; i++) {
        const uint32_t key = summary.worst.items[i].number;
        const struct conduct *conduct = &tuned->backoff.keys[key];
        fprintf(output, "%*s%s: %s too early after %s\n", (int)strlen(opening) + 2, "",
                tuning_key_words(tuning, tuned->limit, key).text,
                grouped(conduct->early_retries).text, counted(conduct->refusals, "refusal").text);
    }
}

static void print_rule(FILE *output, const struct tuning *tuning, const struct limit_tuning *tuned,
                       size_t index) {
    const struct policy_rule *rule = tuned->demands[index].rule;
    const struct advice *advice = tuned->advice != NULL ? &tuned->advice[index] : NULL;
    const bool has_proposal = advice != NULL && advice->evidence == EVIDENCE_ENOUGH;
    print_heading(output,
                  words_printf("%s%s%s: %s, by %s", tuned->limit->name.data,
                               index > 0 ? ", plan " : "", shown(rule->plan).text,
                               rule_words(&rule->rule).text, key_parts_words(tuned->limit).text)
                      .text);
    if (has_proposal) {
        fprintf(output, "  %s from %s\n", counted(advice->demand->count, "request").text,
                counted(advice->ordinary_keys + advice->outliers, "key").text);
        print_tightness(output, advice);
        print_looseness(output, advice);
    } else {
        print_paragraph(output, "  ", "%s", shortfall_words(advice).text);
    }
    if (index == 0 && (has_proposal || tuned->backoff.count > 0)) {
        print_backoff(output, tuning, tuned);
    }
    if (has_proposal) {
        print_proposal(output, tuning, advice);
        print_misfits(output, tuning, advice);
    }
}

void tuning_print_text(FILE *output, const struct tuning *tuning) {
    const struct log_survey *survey = &tuning->replay.survey;
    const struct policy_limits *limits = &tuning->replay.policy->limits;
    fprintf(output,
            "%s in %s\n%s\nThe aim: %g%% of each limit's ordinary keys are never refused.\n",
            counted(survey->requests, "request").text, logs_words(survey).text,
            period_of_log(survey).text, tuning->share_ppm / 1e4);
    fputs(limits->count == 0 ? "\nThe policy has no limit to tune.\n" : "", output);
    for (size_t i = 0; i < limits->count; i++) {
        const struct limit_tuning *tuned = &tuning->limits[i];
        for (size_t j = 0; j < (tuned->advice != NULL ? tuned->rule_count : 1); j++) {
            if (!tuned->demands[j].rule->unlimited) {
                print_rule(output, tuning, tuned, j);
            }
        }
    }
    print_caveats(output, "What the log cannot tell", &tuning->replay.trial.caveats);
    print_unreadable(output, survey);
    fputc('\n', output);
    if (!tuning_print_yaml(output, tuning)) {
        fputs("There is no proposal.\n", output);
    }
}
