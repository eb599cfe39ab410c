#include "policy/state_dir.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/siphash.h"
#include "base/text.h"
#include "policy/policy.h"

enum { NAME_SHOWN_MAX = 64 };

bool read_state_dir(struct reader *reader, const struct node *value, const struct setting *setting,
                    void *field) {
    static const char *const words_for_off[] = {"off", "false", "no", "none"};
    static const char *const words_for_default[] = {"on", "true", "yes"};
    struct policy_state_dir *state_dir = field;
    if (value->kind != NODE_TEXT || span_trim(value->text).length == 0) {
        return reject_value(reader, value, setting, "a folder's path or off");
    }
    const span word = span_trim(value->text);
    bool is_word = false;
    for (size_t i = 0; i < COUNT_OF(words_for_off); i++) {
        state_dir->off |= span_equal_folded(word, span_of(words_for_off[i]));
    }
    for (size_t i = 0; i < COUNT_OF(words_for_default); i++) {
        is_word |= span_equal_folded(word, span_of(words_for_default[i]));
    }
    return is_word || state_dir->off || read_path(reader, value, setting, &state_dir->path);
}

/* Folders are named by these hashes, so they must stay as they are. */
static uint64_t hash_after(uint64_t hash, span text) {
    return siphash13((struct hash_secret){hash, 0}, text);
}

uint64_t hash_identifying_flags(const char *listen, const char *upstream) {
    return hash_after(hash_after(0, span_of(listen != NULL ? listen : "")), span_of(upstream));
}

/* The same for every spelling of one absolute path. Links are not followed, since a deployment
 * often repoints one at a new copy of the same policy. */
static uint64_t hash_path(span path) {
    char folder[PATH_MAX] = "";
    if (!span_starts_with(path, SPAN("/")) && getcwd(folder, sizeof folder) == NULL) {
        folder[0] = '\0';
    }
    uint64_t hashes[PATH_MAX + 1] = {0}; /* by depth; both paths together have no more segments */
    size_t depth = 0;
    span parts[] = {span_of(folder), path};
    for (span *rest = parts; rest < parts + COUNT_OF(parts); rest++) {
        while (rest->length > 0 && depth < PATH_MAX) {
            const span segment = span_cut(rest, '/');
            if (span_equal(segment, SPAN(".."))) {
                depth -= depth > 0;
            } else if (segment.length > 0 && !span_equal(segment, SPAN("."))) {
                hashes[depth + 1] = hash_after(hashes[depth], segment);
                depth++;
            }
        }
    }
    return hashes[depth];
}

static span variable(const char *name) {
    const char *value = getenv(name);
    return span_of(value != NULL ? value : "");
}

static bool add_default(struct text *path, const struct policy *policy) {
    /* systemd separates several with colons. */
    span from_systemd = variable("STATE_DIRECTORY");
    if (from_systemd.length > 0) {
        text_add(path, span_cut(&from_systemd, ':'));
        return true;
    }
    const bool has_state_home = span_starts_with(variable("XDG_STATE_HOME"), SPAN("/"));
    const span base = variable(has_state_home ? "XDG_STATE_HOME" : "HOME");
    const bool has_file = policy->file.length > 0;
    text_printf(path, "%.*s%s/headgate/%.*s-", SPAN_ARGS(base),
                has_state_home ? "" : "/.local/state", NAME_SHOWN_MAX,
                has_file ? basename(policy->file.data) : "flags");
    text_add_hex(path, has_file ? hash_path(policy->file) : policy->state_dir.flags_hash, 16);
    return base.length > 0;
}

bool policy_state_folder(const struct policy *policy, char path[static PATH_MAX]) {
    struct text text = text_over(path, PATH_MAX);
    text_add(&text, policy->state_dir.path);
    const bool named = !policy->state_dir.off && (text.length > 0 || add_default(&text, policy));
    text_add_char(&text, '\0');
    return named && !text.overflowed;
}
