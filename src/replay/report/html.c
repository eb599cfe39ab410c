#include "replay/report/chart.h"
#include "replay/report/markup.h"
#include "replay/report/phrases.h"
#include "replay/report/report.h"

static const unsigned char style_sheet[] = {
#include "report_style.inc"
};

enum { MEMBERS_SHOWN = 10 };

/* Who and when, of a share that has touched someone. */
struct detail {
    const struct log_survey *survey;
    const struct policy *policy;
    const struct policy_limit *limit; /* NULL if the members are clients */
    const struct share *share;
};

static void write_member(FILE *output, const struct detail *detail, const struct member *member) {
    const struct member *first = detail->share->roster.ranked[0];
    const bool refusals = first->refused > 0;
    const double length = refusals ? (double)member->refused / (double)first->refused
                                   : (double)member->delayed / (double)first->delayed;
    MARKUP(output, "<tr><th class=\"key\">$</th>",
           key_words(detail->policy, detail->limit, member->key).text);
    if (detail->limit != NULL) {
        MARKUP(output, "<td class=\"minor\">$</td>", grouped(member->requests).text);
    }
    if (detail->share->counts.delayed > 0 && refusals) {
        MARKUP(output, "<td>$</td>", grouped(member->delayed).text);
    }
    MARKUP(output,
           "<td>$</td><td class=\"meter\"><i class=\"$\" style=\"width:$%\"></i></td>"
           "<td class=\"minor\">$</td><td class=\"minor\">$</td></tr>\n",
           grouped(refusals ? member->refused : member->delayed).text,
           refusals ? "refused" : "delayed", words_printf("%.1f", 100 * length).text,
           touched_words(detail->survey, member).text,
           place_words(detail->survey, member->file, member->line).text);
}

static void write_detail(FILE *output, const struct detail *detail) {
    const struct roster *roster = &detail->share->roster;
    chart_write(output, &detail->share->series, CHART_TOUCHED);
    MARKUP(output, "<p class=\"quiet\">$</p><div class=\"scroll\"><table><thead><tr>",
           worst_words(detail->survey, detail->share).text);
    fprintf(output,
            "<th>Most touched</th>%s%s%s<td></td><th class=\"minor\">When</th>"
            "<th class=\"minor\">Seen at</th></tr></thead><tbody>\n",
            detail->limit != NULL ? "<th class=\"minor\">Requests</th>" : "",
            detail->share->counts.delayed > 0 ? "<th>Delayed</th>" : "",
            detail->share->counts.refused > 0 ? "<th>Refused</th>" : "");
    for (size_t i = 0; i < roster->ranked_count && i < MEMBERS_SHOWN; i++) {
        write_member(output, detail, roster->ranked[i]);
    }
    fputs("</tbody></table></div>", output);
    if (roster->touched > MEMBERS_SHOWN) {
        MARKUP(output, "<p class=\"quiet\">and $ more</p>",
               grouped(roster->touched - MEMBERS_SHOWN).text);
    }
}

static void write_figure(FILE *output, const char *fate, const char *title, uint64_t number,
                         const char *remark) {
    MARKUP(output, "<div><dt><i class=\"$\"></i>$</dt><dd><b>$</b>$</dd></div>", fate, title,
           grouped(number).text, remark);
}

static void write_caveats(FILE *output, const struct caveats *caveats) {
    if (caveats->count == 0) {
        return;
    }
    fputs("<aside><h3>What the log cannot tell</h3><ul>", output);
    for (size_t i = 0; i < caveats->count; i++) {
        const struct caveat *caveat = &caveats->items[i];
        if (caveat->limit != NULL) {
            MARKUP(output, "<li><b>$:</b> $</li>", caveat->limit->name.data, caveat->text);
        } else {
            MARKUP(output, "<li>$</li>", caveat->text);
        }
    }
    fputs("</ul></aside>\n", output);
}

static void write_summary(FILE *output, const struct trial *trial) {
    const struct share *all = &trial->tally->all;
    const struct counts counts = all->counts;
    const uint64_t passed = trial->tally->outcomes[REQUEST_ALLOWED] - counts.delayed;
    MARKUP(output, "<section><h2>$</h2><p class=\"verdict\">$</p><p class=\"quiet\">$</p><dl>",
           shown(trial->tally->policy->file).text, verdict_words(trial).text,
           turned_away_words(trial->tally).text);
    write_figure(output, "passed", "Pass at once", passed, percent(passed, counts.requests).text);
    write_figure(output, "delayed", "Delayed", counts.delayed,
                 percent(counts.delayed, counts.requests).text);
    write_figure(output, "refused", "Refused", counts.refused,
                 percent(counts.refused, counts.requests).text);
    write_figure(output, "none", "Clients touched", all->roster.touched,
                 words_printf("of %s", grouped(all->roster.count).text).text);
    fputs("</dl>", output);
    chart_write(output, &all->series, CHART_TRAFFIC);
    write_caveats(output, &trial->caveats);
    fputs("</section>\n", output);
}

static void start_table(FILE *output, const char *subject, const char *touched) {
    MARKUP(output,
           "<div class=\"scroll\"><table><thead><tr><th>$</th><th class=\"minor\">Requests</th>"
           "<th>Refused</th><th class=\"minor\">Share</th><th>Delayed</th><th>$</th></tr></thead>"
           "<tbody>\n",
           subject, touched);
}

static void end_row(FILE *output, const struct counts *counts, const char *touched) {
    MARKUP(output,
           "<td class=\"minor\">$</td><td class=\"$\">$</td><td class=\"minor\">$</td>"
           "<td class=\"$\">$</td><td>$</td></tr>\n",
           grouped(counts->requests).text, counts->refused > 0 ? "strong" : "zero",
           grouped(counts->refused).text, percent(counts->refused, counts->requests).text,
           counts->delayed > 0 ? "strong" : "zero", grouped(counts->delayed).text, touched);
}

static void write_limit_row(FILE *output, const struct trial *trial, size_t index) {
    const struct policy_limit *limit = &trial->tally->policy->limits.items[index];
    const struct share *share = &trial->tally->limits[index].share;
    const enum certainty certainty = trial->caveats.limits[index];
    MARKUP(output, "<tr><th>$<mark>$</mark><small>$</small></th>", limit->name.data,
           certainty != CERTAIN ? certainty_word(certainty) : "", limit_words(limit).text);
    if (certainty == UNKNOWABLE) {
        MARKUP(output,
               "<td class=\"minor\">$</td><td>?</td><td class=\"minor\">?</td><td>?</td><td>?</td>"
               "</tr>\n",
               grouped(trial->tally->limits[index].offered).text);
    } else {
        end_row(output, &share->counts,
                words_printf("%s of %s", grouped(share->roster.touched).text,
                             grouped(share->roster.count).text)
                    .text);
    }
}

static void write_limits(FILE *output, const struct log_survey *survey, const struct trial *trial) {
    const struct policy *policy = trial->tally->policy;
    MARKUP(output, "<section><h2>Limits of $</h2>", shown(policy->file).text);
    start_table(output, "Limit", "Keys touched");
    for (size_t i = 0; i < policy->limits.count; i++) {
        write_limit_row(output, trial, i);
    }
    fputs("</tbody></table></div>", output);
    for (size_t i = 0; i < policy->limits.count; i++) {
        const struct detail detail = {survey, policy, &policy->limits.items[i],
                                      &trial->tally->limits[i].share};
        if (detail.share->roster.touched > 0) {
            MARKUP(output, "<details open><summary>$ <small>$</small></summary>",
                   detail.limit->name.data, limit_words(detail.limit).text);
            write_detail(output, &detail);
            fputs("</details>\n", output);
        }
    }
    fputs("</section>\n", output);
}

static void write_routes(FILE *output, const struct log_survey *survey, const struct tally *tally) {
    const struct policy *policy = tally->policy;
    MARKUP(output, "<section><h2>Routes of $</h2>", shown(policy->file).text);
    start_table(output, "Route", "Clients touched");
    for (size_t i = 0; i < policy->routes.count; i++) {
        MARKUP(output, "<tr><th>$</th>", shown(policy->routes.items[i].name).text);
        end_row(output, &tally->routes[i].counts, grouped(tally->routes[i].roster.touched).text);
    }
    fputs("</tbody></table></div>", output);
    for (size_t i = 0; i < policy->routes.count; i++) {
        if (tally->routes[i].roster.touched > 0) {
            MARKUP(output, "<details><summary>$ <small>who and when</small></summary>",
                   shown(policy->routes.items[i].name).text);
            write_detail(output, &(struct detail){survey, policy, NULL, &tally->routes[i]});
            fputs("</details>\n", output);
        }
    }
    fputs("</section>\n", output);
}

static void write_difference(FILE *output, const struct log_survey *survey,
                             const struct trial *trial, const struct share *only) {
    MARKUP(output, "<section><h2>Difference</h2><p class=\"verdict\">$</p>",
           difference_words(trial, only).text);
    if (only->counts.refused > 0) {
        write_detail(output, &(struct detail){survey, trial->tally->policy, NULL, only});
    }
    fputs("</section>\n", output);
}

static void write_unreadable(FILE *output, const struct log_survey *survey) {
    MARKUP(output, "<section><h2>$ left out</h2><ul class=\"lines\">",
           counted(survey->unreadable, "unreadable line").text);
    for (size_t i = 0; i < survey->unreadable && i < UNREADABLE_SHOWN; i++) {
        const struct unreadable_line *line = &survey->first_unreadable[i];
        MARKUP(output, "<li><b>$:</b> $<code>$</code></li>",
               place_words(survey, line->place.file, line->place.line).text, line->problem,
               shown((span){line->excerpt, line->excerpt_length}).text);
    }
    fputs("</ul></section>\n", output);
}

static void write_head(FILE *output, const struct replay *replay) {
    const struct log_survey *survey = &replay->survey;
    MARKUP(output,
           "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">"
           "<meta http-equiv=\"Content-Security-Policy\" "
           "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
           "<title>Replay of $</title><style>\n",
           shown(replay->policy->file).text);
    fwrite(style_sheet, 1, sizeof style_sheet, output);
    MARKUP(output,
           "</style></head><body><header><p class=\"brand\">headgate replay</p><h1>$</h1>"
           "<p class=\"quiet\">$<br>$</p></header><main>\n",
           counted(survey->requests, "request").text, logs_words(survey).text,
           period_of_log(survey).text);
}

void report_html(FILE *output, const struct replay *replay) {
    const struct log_survey *survey = &replay->survey;
    const struct trial *trials[] = {&replay->trial, &replay->other};
    const size_t trial_count = replay->other_policy != NULL ? 2 : 1;
    write_head(output, replay);
    for (size_t i = 0; i < trial_count; i++) {
        write_summary(output, trials[i]);
    }
    if (replay->other_policy != NULL) {
        write_difference(output, survey, &replay->trial, &replay->refused_only_here);
        write_difference(output, survey, &replay->other, &replay->refused_only_there);
    }
    for (size_t i = 0; i < trial_count; i++) {
        write_limits(output, survey, trials[i]);
        write_routes(output, survey, trials[i]->tally);
    }
    if (survey->unreadable > 0) {
        write_unreadable(output, survey);
    }
    fputs("</main><footer>A client is touched if a request of theirs is refused or delayed. A "
          "request that several limits refuse counts under each.</footer></body></html>\n",
          output);
}
