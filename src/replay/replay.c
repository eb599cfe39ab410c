#include "replay/replay.h"

static void on_entry(void *context, const struct log_entry *entry) {
    struct replay *replay = context;
    struct tally *here = replay->trial.tally;
    struct tally *there = replay->other.tally;
    tally_add(here, entry);
    if (there != NULL) {
        tally_add(there, entry);
        const bool refused_here = pipeline_refused(&here->driver->pipeline);
        const bool refused_there = pipeline_refused(&there->driver->pipeline);
        tally_count_in(here, &replay->refused_only_here, &entry->facts,
                       refused_here && !refused_there, 0);
        tally_count_in(there, &replay->refused_only_there, &entry->facts,
                       refused_there && !refused_here, 0);
    }
    if (replay->on_request != NULL) {
        replay->on_request(replay, entry);
    }
}

static void conclude(struct trial *trial, struct share *difference,
                     const struct log_survey *survey) {
    if (trial->tally != NULL) {
        tally_close(trial->tally, survey->last_us);
        share_close(difference, trial->tally->origin_us, survey->last_us);
        trial->caveats = caveats_find(trial->tally, survey);
    }
}

bool replay_run(struct replay *replay) {
    struct arena arena = {0};
    struct log_wants wants = {0};
    replay->trial.tally = tally_new(replay->policy);
    add_wants(replay->policy, &wants, &arena);
    if (replay->other_policy != NULL) {
        replay->other.tally = tally_new(replay->other_policy);
        add_wants(replay->other_policy, &wants, &arena);
    }
    const struct feed feed = {&wants, on_entry, replay, replay->shows_progress};
    const bool sound = feed_run(&feed, &replay->survey);
    arena_release(&arena);
    if (sound) {
        conclude(&replay->trial, &replay->refused_only_here, &replay->survey);
        conclude(&replay->other, &replay->refused_only_there, &replay->survey);
    }
    return sound;
}

void replay_release(struct replay *replay) {
    tally_free(replay->trial.tally);
    tally_free(replay->other.tally);
    caveats_free(&replay->trial.caveats);
    caveats_free(&replay->other.caveats);
    share_free(&replay->refused_only_here);
    share_free(&replay->refused_only_there);
}
