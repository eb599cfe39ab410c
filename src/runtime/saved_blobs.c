/* The blobs of the saved state, kept as the words that the file has. */
#include "runtime/saved_state.h"

#include <stdlib.h>

static struct word_reader read_blobs(const struct saved_state *state) {
    return (struct word_reader){state->blobs.items, state->blobs.count, false};
}

span saved_state_blob(const struct saved_state *state, span name) {
    for (struct word_reader rest = read_blobs(state); rest.left > 0;) {
        const bool found = span_equal(words_take_span(&rest), name);
        const span bytes = words_take_span(&rest);
        if (found) {
            return bytes;
        }
    }
    return SPAN("");
}

bool saved_state_keep(struct saved_state *state, span name, span bytes) {
    INVARIANT(name.length > 0);
    struct words blobs = {0};
    for (struct word_reader rest = read_blobs(state); rest.left > 0;) {
        const span other = words_take_span(&rest);
        const span other_bytes = words_take_span(&rest);
        if (!span_equal(other, name)) {
            words_add_span(&blobs, other);
            words_add_span(&blobs, other_bytes);
        }
    }
    if (bytes.length > 0) {
        words_add_span(&blobs, name);
        words_add_span(&blobs, bytes);
    }
    if (blobs.failed) {
        free(blobs.items);
        return false;
    }
    free(state->blobs.items);
    state->blobs = blobs;
    state->unsaved = true;
    return true;
}
