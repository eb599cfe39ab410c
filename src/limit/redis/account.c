#include "limit/redis/account.h"

#include <stdlib.h>

#include "base/text.h"

static bool is_plain(char c) {
    return ascii_is_digit(c) || (c >= 'a' && c <= 'z') || c == '-' || c == '.';
}

struct account *account_new(span name, struct table *table) {
    struct account *account = table == NULL ? NULL : calloc(1, sizeof *account);
    if (account == NULL) {
        table_free(table);
        return NULL;
    }
    account->table = table;
    account->references = 1;
    struct text label = text_over(account->label_bytes, sizeof account->label_bytes);
    for (size_t i = 0; i < name.length; i++) {
        const char c = ascii_lower(name.data[i]);
        account->naming =
            (struct hash_secret){siphash13(account->naming, (span){&c, 1}), account->naming.low};
        text_add_char(&label, (char)(is_plain(c) ? c : '_'));
    }
    account->label = text_span(&label);
    return account;
}

void account_release(struct account *account) {
    if (account != NULL && atomic_fetch_sub(&account->references, 1) == 1) {
        table_free(account->table);
        free(account);
    }
}
