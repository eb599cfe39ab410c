#include "runtime/request_id.h"

bool request_ids_init(struct request_ids *ids) {
    struct hash_secret random;
    if (!hash_secret_generate(&random)) {
        return false;
    }
    struct text prefix = text_over(ids->prefix, sizeof ids->prefix);
    text_add_hex(&prefix, random.high, sizeof ids->prefix);
    ids->sequence = random.low;
    return true;
}

span request_ids_next(struct request_ids *ids, char buffer[static REQUEST_ID_LENGTH]) {
    /* An odd step visits every value once, and keeps neighbours from looking alike in a log. */
    ids->sequence += UINT64_C(0x9e3779b97f4a7c15);
    struct text id = text_over(buffer, REQUEST_ID_LENGTH);
    text_add(&id, (span){ids->prefix, sizeof ids->prefix});
    text_add_hex(&id, ids->sequence, REQUEST_ID_LENGTH - sizeof ids->prefix);
    return text_span(&id);
}
