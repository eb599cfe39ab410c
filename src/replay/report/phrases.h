/* What the terminal and the page both say. */
#pragma once

#include "replay/naming.h"
#include "replay/replay.h"

/* "access.log" or "3 logs", with the formats. */
struct words logs_words(const struct log_survey *survey);

/* From when to when, and how long that is. */
struct words period_of_log(const struct log_survey *survey);

/* "access.log:12", or "line 12" if there is one log. */
struct words place_words(const struct log_survey *survey, uint32_t file, uint64_t line);

/* As short as the log's length allows. */
struct words clock_words(const struct log_survey *survey, int64_t time_us);

/* When the member was first and last touched. */
struct words touched_words(const struct log_survey *survey, const struct member *member);

/* "5/s, burst 20, by ip", with its plans and whether it is a shadow. */
struct words limit_words(const struct policy_limit *limit);

/* The step with the most refusals or delays. The share has some. */
struct words worst_words(const struct log_survey *survey, const struct share *share);

/* What the policy would do, in one sentence. */
struct words verdict_words(const struct trial *trial);

/* Requests that were neither allowed nor refused by a limit; or nothing. */
struct words turned_away_words(const struct tally *tally);

/* "policy.yaml refuses 12 requests from 3 clients that the other lets through." */
struct words difference_words(const struct trial *trial, const struct share *only);
