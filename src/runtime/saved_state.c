#include "runtime/saved_state.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "limit/image.h"
#include "limit/wide.h"
#include "observe/notice.h"

/* All that a crash may forget. */
#define SAVE_WITHIN_NS (5 * SECOND_NS)
#define SPARE_NS (SECOND_NS / 2)

/* A killed process keeps its lock for a moment, until its memory has been freed. */
enum { LOCK_TRIES = 20, LOCK_PAUSE_US = 50 * 1000 };

static void report_save(struct saved_state *state, int error) {
    if (error != 0 && error != state->reported_error) {
        notice("cannot save state in %s: %s; a restart will forget what is spent meanwhile",
               state->path, error == EWOULDBLOCK ? "another process has it" : strerror(error));
    } else if (error == 0 && state->reported_error != 0) {
        notice("state is saved again in %s", state->path);
    }
    state->reported_error = error;
    state->unsaved |= error != 0;
}

/* True if there is no file any more. */
static bool set_aside(struct saved_state *state, const char *reason, const char *explanation) {
    char name[SET_ASIDE_NAME_MAX];
    const bool moved = state_folder_set_aside(state->folder, reason, name);
    state->file_is_ours = moved || errno == ENOENT;
    if (moved) {
        notice("saved state %s/" STATE_FILE_NAME " %s, so it is set aside as %s and not used",
               state->path, explanation, name);
    }
    return state->file_is_ours;
}

static bool read_file(struct saved_state *state) {
    size_t length = 0;
    const char *reason = "unreadable";
    char explanation[128];
    if (state_folder_read(state->folder, &state->bytes, &length)) {
        const enum state_file_verdict verdict =
            state_file_check((span){state->bytes, length}, &state->file);
        if (verdict == STATE_FILE_SOUND) {
            state->file_is_ours = true;
            state->ledgers->secret = state->file.secret;
            words_add_bytes(&state->blobs, state->file.blobs.next,
                            state->file.blobs.left * sizeof(uint64_t));
            return !state->blobs.failed;
        }
        free(state->bytes);
        state->bytes = NULL;
        reason = verdict == STATE_FILE_NEWER ? "newer" : "damaged";
        snprintf(explanation, sizeof explanation, "is %s",
                 verdict == STATE_FILE_NEWER ? "from a newer headgate" : "damaged");
    } else if (errno == ENOENT || errno == ENOMEM) {
        state->file_is_ours = true;
        return errno == ENOENT;
    } else {
        snprintf(explanation, sizeof explanation, "cannot be read (%s)", strerror(errno));
    }
    if (!set_aside(state, reason, explanation)) {
        notice("saved state %s/" STATE_FILE_NAME " %s, and is not used", state->path, explanation);
    }
    return true;
}

static bool out_of_memory(const struct saved_state *state) {
    notice("cannot load the saved state in %s: %s", state->path, strerror(ENOMEM));
    return false;
}

bool saved_state_open(struct saved_state *state, const struct policy *policy,
                      struct ledgers *ledgers, struct loop *loop) {
    *state = (struct saved_state){.ledgers = ledgers, .loop = loop, .folder = -1, .unsaved = true};
    if (!policy_state_folder(policy, state->path)) {
        state->path[0] = '\0';
        if (!policy->state_dir.off) {
            notice("state is not saved, as there is no folder for it; set state_dir or "
                   "STATE_DIRECTORY");
        }
        return true;
    }
    for (int tries = 1; (state->folder = state_folder_open(state->path)) < 0; tries++) {
        if (errno != EWOULDBLOCK) {
            report_save(state, errno);
            return true;
        }
        if (tries == LOCK_TRIES) {
            notice("the state folder %s is in use by another headgate; stop that one, or give this "
                   "one its own state_dir or STATE_DIRECTORY",
                   state->path);
            return false;
        }
        usleep(LOCK_PAUSE_US);
    }
    return read_file(state) || out_of_memory(state);
}

static void drop_contents(struct saved_state *state) {
    for (size_t i = 0; i < state->contents.ledger_count; i++) {
        ledger_let_go(state->contents.ledgers[i]);
    }
    free(state->contents.ledgers);
    free(state->contents.blobs.items);
    state->contents = (struct state_contents){0};
}

/* Holds the ledgers and copies the rest, so that the control thread can go on changing things. */
static bool gather_contents(struct saved_state *state) {
    struct state_contents *contents = &state->contents;
    size_t count = 0;
    LIST_FOR_EACH (link, &state->ledgers->all) {
        count++;
    }
    contents->secret = state->ledgers->secret;
    words_add_bytes(&contents->blobs, state->blobs.items, state->blobs.count * sizeof(uint64_t));
    contents->ledgers = calloc(count + 1, sizeof(struct ledger *));
    if (contents->ledgers == NULL) {
        return false;
    }
    LIST_FOR_EACH (link, &state->ledgers->all) {
        struct ledger *ledger = OWNER_OF(link, struct ledger, link);
        ledger->holders++;
        contents->ledgers[contents->ledger_count++] = ledger;
    }
    return true;
}

/* A folder that could not be opened at the start, or was removed since, may be there now. */
static bool prepare_save(struct saved_state *state) {
    if (state->folder < 0) {
        state->folder = state_folder_open(state->path);
        state->file_is_ours = false;
    }
    state->unsaved = false;
    return state->folder >= 0 &&
           (state->file_is_ours || set_aside(state, "unread", "was not loaded at the start")) &&
           gather_contents(state);
}

static void conclude_save(struct saved_state *state, int error) {
    drop_contents(state);
    if (error == ENOENT && state->folder >= 0) {
        close(state->folder);
        state->folder = -1;
    }
    report_save(state, error);
}

static void *save(void *argument) {
    struct saved_state *state = argument;
    state->error = state_folder_save(state->folder, &state->contents) ? 0 : errno;
    bell_ring(&state->save_ended);
    return NULL;
}

static void await_save(struct saved_state *state) {
    if (state->saving) {
        pthread_join(state->thread, NULL);
        state->saving = false;
        conclude_save(state, state->error);
    }
}

/* A save has what was spent when it began, so the next must end within the limit of that. If saves
 * are too slow for that, they take at most half of the time. */
static void on_save_ended(struct bell *bell) {
    struct saved_state *state = OWNER_OF(bell, struct saved_state, save_ended);
    await_save(state);
    const int64_t took_ns = clock_read_ns(CLOCK_MONOTONIC) - state->began_ns;
    loop_set_timer(state->loop, &state->next_save,
                   later_of(SAVE_WITHIN_NS - SPARE_NS - 2 * took_ns, took_ns));
}

static void on_save_due(struct timer *timer) {
    struct saved_state *state = OWNER_OF(timer, struct saved_state, next_save);
    LIST_FOR_EACH (link, &state->ledgers->all) {
        state->unsaved |= table_take_changed(OWNER_OF(link, struct ledger, link)->table);
    }
    if (!state->unsaved) {
        loop_set_timer(state->loop, timer, SECOND_NS);
        return;
    }
    state->began_ns = clock_read_ns(CLOCK_MONOTONIC);
    const int error =
        prepare_save(state) ? pthread_create(&state->thread, NULL, save, state) : errno;
    state->saving = error == 0;
    if (!state->saving) {
        conclude_save(state, error);
        loop_set_timer(state->loop, timer, SECOND_NS);
    }
}

bool saved_state_start(struct saved_state *state) {
    const bool restored =
        state->bytes == NULL || state_file_restore(&state->file, state->ledgers, dated_now());
    free(state->bytes);
    state->bytes = NULL;
    if (!restored) {
        return out_of_memory(state);
    }
    if (state->path[0] == '\0') {
        return true;
    }
    if (!bell_init(&state->save_ended, on_save_ended) ||
        !bell_listen(&state->save_ended, state->loop)) {
        notice("cannot start saving state: %s", strerror(errno));
        return false;
    }
    state->started = true;
    state->next_save.on_due = on_save_due;
    loop_set_timer(state->loop, &state->next_save, 0);
    return true;
}

void saved_state_close(struct saved_state *state) {
    if (state->started) {
        loop_cancel_timer(state->loop, &state->next_save);
        await_save(state);
        const bool saved =
            prepare_save(state) && state_folder_save(state->folder, &state->contents);
        conclude_save(state, saved ? 0 : errno);
        bell_stop_listening(&state->save_ended);
        bell_destroy(&state->save_ended);
    }
    if (state->folder >= 0) {
        close(state->folder);
    }
    free(state->bytes);
    free(state->blobs.items);
}
