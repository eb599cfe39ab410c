/* Asks the store how some keys stand, one after another, and describes them. */
#pragma once

#include "admin/profile.h"
#include "store/store.h"

enum { INQUIRY_KEYS_MAX = 500 };

struct inquired_key {
    const struct policy_limit *limit;
    span key;
    const struct policy_rule *rule;
    const struct policy_upstream *strained; /* whose state has shrunk the rule, or NULL */
};

struct inquiry {
    struct admin_call *call;
    struct profile profile;
    struct inquired_key *keys;
    size_t count;

    /* What to do to each key before it is looked at; CHARGE_PEEK for nothing. */
    enum charge_purpose action;
    uint64_t amount;

    /* Takes over `reports`, an array with an object for each key, and answers the call. */
    void (*on_done)(struct inquiry *inquiry, json_t *reports);

    /* The inquiry's own. */
    size_t next;
    bool acted;
    bool charging;
    struct store_check check;
    struct outcome outcome;
    struct charge charge;
    json_t *reports;
};

/* With room for `most` keys. If it returns NULL it has answered the call. */
struct inquiry *inquiry_new(struct admin_call *call, const struct profile *profile, size_t most);

/* The key has the rule of the profile's plan, under any override. */
void inquiry_add(struct inquiry *inquiry, const struct policy_limit *limit, span key);

void inquiry_run(struct inquiry *inquiry);

/* A limit's name and key, and a rule's numbers. */
json_t *describe_limit(const struct policy_limit *limit, const struct policy_rule *rule);
