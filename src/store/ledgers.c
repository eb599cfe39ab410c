#include "store/ledgers.h"

#include <search.h>
#include <stdlib.h>
#include <strings.h>

static int compare_names(const void *a, const void *b) {
    return strcasecmp(((const struct ledger *)a)->name.data, ((const struct ledger *)b)->name.data);
}

bool ledgers_init(struct ledgers *ledgers) {
    ledgers->tree = NULL;
    list_init(&ledgers->all);
    return hash_secret_generate(&ledgers->secret);
}

struct ledger *ledgers_hold(struct ledgers *ledgers, span name, size_t memory_bytes) {
    struct ledger *ledger = calloc(1, sizeof *ledger + name.length + 1);
    if (ledger == NULL) {
        return NULL;
    }
    ledger->name = (span){memcpy(ledger->name_bytes, name.data, name.length), name.length};
    struct ledger **found = tsearch(ledger, &ledgers->tree, compare_names);
    if (found != NULL && *found != ledger) {
        free(ledger);
        ++(*found)->holders;
        return *found;
    }
    ledger->table = found == NULL ? NULL : table_new(memory_bytes, ledgers->secret);
    ledger->account = account_new(name, ledger->table);
    if (ledger->account == NULL) {
        tdelete(ledger, &ledgers->tree, compare_names);
        free(ledger);
        return NULL;
    }
    ledger->holders = 1;
    list_append(&ledgers->all, &ledger->link);
    return ledger;
}

static void discard(struct ledgers *ledgers, struct ledger *ledger) {
    tdelete(ledger, &ledgers->tree, compare_names);
    link_remove(&ledger->link);
    account_release(ledger->account);
    free(ledger);
}

void ledgers_sweep(struct ledgers *ledgers, struct instant now) {
    LIST_FOR_EACH (link, &ledgers->all) {
        struct ledger *ledger = OWNER_OF(link, struct ledger, link);
        table_sweep(ledger->table, now);
        if (ledger->holders == 0 && table_count(ledger->table).keys == 0) {
            discard(ledgers, ledger);
        }
    }
}

void ledgers_release(struct ledgers *ledgers) {
    LIST_FOR_EACH (link, &ledgers->all) {
        discard(ledgers, OWNER_OF(link, struct ledger, link));
    }
}
