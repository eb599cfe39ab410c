#include "auth/identity.h"

size_t identity_size(const struct identity *identity) {
    size_t size = identity->user.length + identity->tenant.length + identity->plan.length +
                  identity->api_key.length + identity->scopes.length;
    for (size_t i = 0; i < identity->claim_count; i++) {
        size += sizeof(span) + identity->claims[i].length;
    }
    return size;
}

static span pack(char **next, span text) {
    const span copy = {*next, text.length};
    if (text.length > 0) {
        memcpy(*next, text.data, text.length);
        *next += text.length;
    }
    return copy;
}

struct identity identity_pack(const struct identity *identity, void *storage) {
    struct identity copy = {.claims = storage, .claim_count = identity->claim_count};
    char *next = (char *)(copy.claims + copy.claim_count);
    copy.user = pack(&next, identity->user);
    copy.tenant = pack(&next, identity->tenant);
    copy.plan = pack(&next, identity->plan);
    copy.api_key = pack(&next, identity->api_key);
    copy.scopes = pack(&next, identity->scopes);
    for (size_t i = 0; i < identity->claim_count; i++) {
        copy.claims[i] = pack(&next, identity->claims[i]);
    }
    return copy;
}

bool identity_copy(const struct identity *identity, struct arena *arena, struct identity *copy) {
    void *storage = arena_alloc(arena, identity_size(identity));
    if (storage != NULL) {
        *copy = identity_pack(identity, storage);
    }
    return storage != NULL;
}

bool identity_has_scope(const struct identity *identity, span scope) {
    for (span rest = identity->scopes; rest.length > 0;) {
        if (span_equal(span_cut(&rest, ' '), scope)) {
            return true;
        }
    }
    return false;
}

bool identity_text_is_sound(span text) {
    for (size_t i = 0; i < text.length; i++) {
        if ((uint8_t)text.data[i] < ' ' || text.data[i] == '\x7f') {
            return false;
        }
    }
    return span_trim(text).length == text.length;
}

bool is_scope(span text) {
    for (size_t i = 0; i < text.length; i++) {
        const char c = text.data[i];
        if (c <= ' ' || c > '~' || c == '"' || c == '\\') {
            return false;
        }
    }
    return text.length > 0;
}
