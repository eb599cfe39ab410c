/* Logs run through one policy, or through two side by side. */
#pragma once

#include "replay/caveats.h"

/* One policy's result. */
struct trial {
    struct tally *tally;
    struct caveats caveats;
};

struct replay {
    /* The caller sets these, and the survey's paths. */
    const struct policy *policy;
    const struct policy *other_policy; /* or NULL */
    bool shows_progress;
    /* Unless NULL, it follows each request, whose verdict the tally's driver still holds. */
    void (*on_request)(struct replay *replay, const struct log_entry *entry);
    struct log_survey survey;

    struct trial trial;
    struct trial other;
    /* Requests that one policy refuses and the other does not. */
    struct share refused_only_here;
    struct share refused_only_there;
};

/* False after it has reported a bad file. Either way, end with replay_release. */
MUST_USE bool replay_run(struct replay *replay);

void replay_release(struct replay *replay);
