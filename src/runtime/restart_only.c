#include "runtime/restart_only.h"

static bool have_same_addresses(struct policy_listeners a, struct policy_listeners b) {
    bool same = a.count == b.count;
    for (size_t i = 0; same && i < a.count; i++) {
        same = a.items[i].port == b.items[i].port && a.items[i].role == b.items[i].role &&
               span_equal_folded(a.items[i].host, b.items[i].host);
    }
    return same;
}

bool check_restart_only_settings(const struct policy *old, const struct policy *policy,
                                 FILE *errors) {
    const struct {
        const char *name;
        bool same;
    } settings[] = {
        {"the addresses in listen or service", have_same_addresses(old->listen, policy->listen)},
        {"store", policy_stores_equal(&old->store, &policy->store)},
        {"admin's listen", have_same_addresses(old->admin.listen, policy->admin.listen)},
        {"whether admin has a token",
         (old->admin.token.length > 0) == (policy->admin.token.length > 0)},
        {"workers", old->workers == policy->workers},
        {"dns", span_equal(old->dns, policy->dns)},
        {"state_dir", old->state_dir.off == policy->state_dir.off &&
                          span_equal(old->state_dir.path, policy->state_dir.path)},
    };
    bool all_same = true;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (!settings[i].same) {
            fprintf(errors, "%s: a change to %s takes a restart; restart, or undo it and reload\n",
                    policy->file.data, settings[i].name);
            all_same = false;
        }
    }
    return all_same;
}
