#include "replay/caveats.h"

#include <inttypes.h>
#include <stdarg.h>

#include "replay/memory.h"
#include "replay/naming.h"

struct inquiry {
    struct caveats caveats;
    const struct tally *tally;
    const struct log_survey *survey;
    const struct policy_limit *limit; /* NULL while the whole log is looked at */
};

PRINTF_LIKE(3)
static void add(struct inquiry *inquiry, enum certainty certainty, const char *format, ...) {
    struct caveats *caveats = &inquiry->caveats;
    const struct policy_limit *limit = inquiry->limit;
    caveats->items =
        with_room(caveats->items, caveats->count, &caveats->capacity, sizeof *caveats->items);
    struct caveat *caveat = &caveats->items[caveats->count++];
    caveat->limit = limit;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(caveat->text, sizeof caveat->text, format, arguments);
    va_end(arguments);
    if (limit != NULL && certainty > caveats->limits[limit->index]) {
        caveats->limits[limit->index] = certainty;
    }
    if ((limit == NULL || !limit->shadow) && certainty > caveats->overall) {
        caveats->overall = certainty;
    }
}

static bool part_can_be_missing(const struct key_part *part) {
    return part->kind >= PART_HEADER || part->kind == PART_HOST || part_needs_credentials(part);
}

static void ask_about_part(struct inquiry *inquiry, const struct share *share, size_t part) {
    uint64_t lacking = 0;
    for (size_t i = 0; i < share->roster.count; i++) {
        const struct member *member = &share->roster.members[i];
        lacking += (key_missing_parts(inquiry->limit, member->key) >> part & 1) * member->requests;
    }
    const struct words label = shown(inquiry->limit->key.items[part].label);
    if (lacking == share->counts.requests) {
        add(inquiry, STAND_IN,
            "The log has no %s for its requests, so addresses were counted in its place. Counted "
            "by %s, the figures may be far higher or lower.",
            label.text, label.text);
    } else if (lacking > 0) {
        add(inquiry, CERTAIN, "%s of its requests have no %s, and were counted by address.",
            percent(lacking, share->counts.requests).text, label.text);
    }
}

static void ask_about_key(struct inquiry *inquiry, const struct limit_share *figures) {
    const struct policy_limit *limit = inquiry->limit;
    bool can_be_missing = false;
    for (size_t i = 0; i < limit->key.count; i++) {
        can_be_missing |= part_can_be_missing(&limit->key.items[i]);
        if (part_can_be_missing(&limit->key.items[i]) && figures->share.counts.requests > 0) {
            ask_about_part(inquiry, &figures->share, i);
        }
    }
    if (can_be_missing && figures->share.counts.requests == 0 && figures->offered > 0) {
        add(inquiry, UNKNOWABLE, "None of the %s of its routes has %s in the log, so %s.",
            counted(figures->offered, "request").text, key_parts_words(limit).text,
            limit->missing == MISSING_REJECTS && !limit->shadow ? "all of them count as denied"
                                                                : "it counted none");
    }
}

/* Whether a second's requests, arriving together, could be refused although spread out they fit. */
static bool feels_one_second(const struct rule *rule) {
    switch (rule->terms.algorithm) {
    case ALGORITHM_TOKEN_BUCKET:
        return (double)rule->terms.count * (double)SECOND_US / (double)rule->terms.period_us >=
               (double)rule->capacity / 10;
    case ALGORITHM_FIXED_WINDOW:
        return rule->terms.period_us % SECOND_US != 0;
    case ALGORITHM_SLIDING_LOG:
    case ALGORITHM_SLIDING_WINDOW:
        return rule->terms.period_us <= 10 * SECOND_US;
    default:
        return true;
    }
}

static void ask_about_times(struct inquiry *inquiry, const struct limit_share *figures) {
    const struct rule *rule = &inquiry->limit->own.rule;
    const struct log_survey *survey = inquiry->survey;
    const uint64_t admitted = figures->share.counts.requests - figures->share.counts.refused;
    const int64_t length_us = survey->last_us - survey->first_us;
    if (rule->terms.algorithm == ALGORITHM_CONCURRENCY && figures->without_duration > 0) {
        if (figures->without_duration == admitted) {
            add(inquiry, UNKNOWABLE,
                "The log has no durations, so it cannot tell how many requests were in flight.");
            return;
        }
        add(inquiry, ROUGH, "%s had no duration to go by, and held no slot.",
            counted(figures->without_duration, "request").text);
    }
    if (2 * survey->whole_seconds > survey->requests && feels_one_second(rule)) {
        add(inquiry, ROUGH, "It works within a second, so one-second timestamps blur its figures.");
    }
    if (rule->terms.algorithm != ALGORITHM_CONCURRENCY && rule->rate.period_us > length_us &&
        rule->rate.period_us >= 3600 * SECOND_US) {
        add(inquiry, ROUGH,
            "The log covers %s, less than the period of %s, and every key starts unspent. Expect "
            "more refusals than these.",
            duration_words(length_us).text, rate_words(rule->rate).text);
    }
    if (survey->zoneless && rule->terms.calendar != CALENDAR_NONE) {
        add(inquiry, ROUGH,
            "The log's times name no zone and were read as UTC, so the windows' "
            "edges may be misplaced.");
    }
}

static void ask_about_limit(struct inquiry *inquiry) {
    const struct policy_limit *limit = inquiry->limit;
    const struct limit_share *figures = &inquiry->tally->limits[limit->index];
    ask_about_key(inquiry, figures);
    if (figures->share.counts.requests == 0) {
        return;
    }
    ask_about_times(inquiry, figures);
    if (limit->cost.from != NULL && figures->with_own_cost == 0) {
        add(inquiry, ROUGH, "The log shows no cost in %s, so each request cost the default, %s.",
            shown(limit->cost.from->label).text, grouped(limit->cost.amount).text);
    }
    if (limit->settle.source != SETTLES_NEVER && figures->settled == 0) {
        add(inquiry, ROUGH, "The log has no settled cost for it, so every estimate stood.");
    }
    if (figures->displaced > 0) {
        add(inquiry, ROUGH, "Its table was full and displaced %s; raise its memory.",
            counted(figures->displaced, "key").text);
    }
}

static bool routes_by_host(const struct policy *policy) {
    return policy->routes.index.hosts.count > 0;
}

static void ask_about_order(struct inquiry *inquiry) {
    const struct log_survey *survey = inquiry->survey;
    if (survey->late > 0) {
        add(inquiry, 100 * survey->late > survey->requests ? ROUGH : CERTAIN,
            "%s (%s) came more than five minutes late, and %s decided as if just that late. The "
            "first is line %" PRIu64 " of %s, older than line %" PRIu64
            ". Name logs one by one rather than join them: they are merged by time.",
            counted(survey->late, "line").text, percent(survey->late, survey->requests).text,
            survey->late == 1 ? "was" : "were", survey->first_late.line,
            shown(span_of(survey_file_name(survey, survey->first_late.file))).text,
            survey->first_late_follows);
    }
    if (survey->whole_seconds > 0) {
        add(inquiry, CERTAIN,
            "%s one-second timestamps: a second's requests count as arriving together.",
            survey->whole_seconds == survey->requests ? "The log has" : "Some lines have");
    }
}

static void ask_about_log(struct inquiry *inquiry) {
    const struct log_survey *survey = inquiry->survey;
    const struct tally *tally = inquiry->tally;
    ask_about_order(inquiry);
    if (routes_by_host(tally->policy) && survey->with_host == 0) {
        add(inquiry, ROUGH, "The log has no host, so no route with a host matched.");
    }
    if (tally->behind_untrusted_proxy > 0) {
        add(inquiry, CERTAIN,
            "%s came from a private address with X-Forwarded-For. Unless that proxy is in "
            "trusted_proxies, all its clients count as one.",
            counted(tally->behind_untrusted_proxy, "request").text);
    }
    if (tally->without_credentials > 0) {
        add(inquiry, ROUGH, "The log has no user or API key for %s on routes that need one. %s",
            counted(tally->without_credentials, "request").text,
            survey->by_format[FORMAT_HEADGATE] > 0
                ? "In headgate's own log those count as unauthorized."
                : "They were taken to have valid credentials, unless their status was 401.");
    }
    if (survey->refused > 0) {
        add(inquiry, CERTAIN,
            "The log itself shows %s. Under another limit those clients might have sent "
            "something else, such as fewer retries.",
            counted(survey->refused, "refusal").text);
    }
}

struct caveats caveats_find(const struct tally *tally, const struct log_survey *survey) {
    const struct policy_limits *limits = &tally->policy->limits;
    struct inquiry inquiry = {.tally = tally, .survey = survey};
    inquiry.caveats.limits = zeroed_array(limits->count, sizeof(enum certainty));
    ask_about_log(&inquiry);
    for (size_t i = 0; i < limits->count; i++) {
        inquiry.limit = &limits->items[i];
        ask_about_limit(&inquiry);
    }
    return inquiry.caveats;
}

void caveats_free(struct caveats *caveats) {
    free(caveats->items);
    free(caveats->limits);
}

const char *certainty_word(enum certainty certainty) {
    static const char *const words[] = {[CERTAIN] = "exact",
                                        [ROUGH] = "rough",
                                        [STAND_IN] = "by address",
                                        [UNKNOWABLE] = "unknown"};
    return words[certainty];
}
