#include "store/ledger.h"

#include <stdlib.h>

struct ledger *ledger_new(span name, size_t memory_bytes, struct hash_secret secret) {
    struct ledger *ledger = calloc(1, sizeof *ledger + name.length + 1);
    struct table *table = ledger == NULL ? NULL : table_new(memory_bytes, secret);
    if (table == NULL) {
        free(ledger);
        return NULL;
    }
    ledger->table = table;
    ledger->name = (span){memcpy(ledger->name_bytes, name.data, name.length), name.length};
    return ledger;
}

void ledger_free(struct ledger *ledger) {
    if (ledger != NULL) {
        table_free(ledger->table);
        free(ledger);
    }
}
