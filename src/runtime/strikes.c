#include "runtime/strikes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "pipeline/key_text.h"

enum { STRIKES_MEMORY = 64 << 20, BANS_DUE_MAX = 256 };

bool strikes_init(struct strikes *strikes, struct loop *control_loop,
                  void (*on_ring)(struct bell *bell)) {
    struct hash_secret secret;
    return hash_secret_generate(&secret) &&
           (strikes->table = table_new(STRIKES_MEMORY, secret)) != NULL &&
           bell_init(&strikes->bell, on_ring) && bell_listen(&strikes->bell, control_loop);
}

void strikes_release(struct strikes *strikes) {
    bell_stop_listening(&strikes->bell);
    bell_destroy(&strikes->bell);
    table_free(strikes->table);
    free(strikes->bans);
}

static bool hand_in(struct strikes *strikes, const struct order *ban) {
    lock_acquire(&strikes->lock);
    if (strikes->bans == NULL) {
        strikes->bans = malloc(BANS_DUE_MAX * sizeof *strikes->bans);
    }
    const bool has_room = strikes->bans != NULL && strikes->ban_count < BANS_DUE_MAX;
    if (has_room) {
        strikes->bans[strikes->ban_count++] = *ban;
    }
    lock_release(&strikes->lock);
    if (has_room) {
        bell_ring(&strikes->bell);
    }
    return has_room;
}

void strikes_count(struct strikes *strikes, const struct policy *policy,
                   const struct pipeline_check *check, struct instant now) {
    const struct policy_limit *limit = check->limit;
    struct key_hash hash = key_hash_start(strikes->table);
    key_hash_add(&hash, 0, limit->name);
    key_hash_add(&hash, 0, check->key);
    const struct check strike = {.table = strikes->table,
                                 .rule = &limit->ban.after,
                                 .fingerprint = hash.fingerprint,
                                 .cost = 1};
    struct outcome outcome;
    if (limit_decide(&strike, 1, now, &outcome, NULL) == VERDICT_NO_MEMORY ||
        outcome.remaining > 0) {
        return;
    }
    struct order ban = order_about_key(ORDER_BAN_KEY, policy, limit, check->key);
    ban.automatic = true;
    ban.expires_ms = now.wall_ns / MILLISECOND_NS + limit->ban.duration_ns / MILLISECOND_NS;
    snprintf(ban.reason, sizeof ban.reason, "refused %" PRIu64 " times", limit->ban.after.capacity);
    /* With no room the strikes stay, and the key's next refusal tries again. */
    if (hand_in(strikes, &ban)) {
        limit_reset(&strike, now);
    }
}

size_t strikes_take_bans(struct strikes *strikes, struct order **bans) {
    lock_acquire(&strikes->lock);
    const size_t count = strikes->ban_count;
    *bans = strikes->bans;
    strikes->bans = NULL;
    strikes->ban_count = 0;
    lock_release(&strikes->lock);
    return count;
}
