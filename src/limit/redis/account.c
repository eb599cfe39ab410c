#include "limit/redis/account.h"

#include <stdlib.h>

static bool is_plain(char c) {
    return ascii_is_digit(c) || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z') || c == '-' ||
           c == '.';
}

struct account *account_new(span name, struct table *table) {
    struct account *account = table == NULL ? NULL : calloc(1, sizeof *account);
    if (account == NULL) {
        table_free(table);
        return NULL;
    }
    account->table = table;
    account->references = 1;
    account->naming = (struct hash_secret){siphash13((struct hash_secret){1, 0}, name),
                                           siphash13((struct hash_secret){2, 0}, name)};
    size_t length = 0;
    for (; length < name.length && length < ACCOUNT_LABEL_MAX; length++) {
        account->label_bytes[length] =
            (char)(is_plain(name.data[length]) ? name.data[length] : '_');
    }
    account->label = (span){account->label_bytes, length};
    return account;
}

void account_release(struct account *account) {
    if (account != NULL && atomic_fetch_sub(&account->references, 1) == 1) {
        table_free(account->table);
        free(account);
    }
}
