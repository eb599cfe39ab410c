/* A body gives the same documents whole, a byte at a time, and compressed. */
#include <zlib.h>

#include "base/siphash.h"
#include "gateway/documents.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct hash_secret digest;

static void on_document(struct documents *documents, span text) {
    (void)documents;
    digest.low = siphash13(digest, text);
}

static uint64_t read_body(span type, span encoding, span body, size_t step) {
    struct buffer_pool pool;
    _Atomic size_t kept_bytes = 0;
    buffer_pool_init(&pool);
    struct field fields[] = {{SPAN("content-type"), type}, {SPAN("content-encoding"), encoding}};
    struct documents documents = {&pool, &kept_bytes, .on_document = on_document};
    digest.low = 0;
    documents_begin(&documents, &(struct head){.fields = {fields, COUNT_OF(fields)}});
    for (size_t done = 0; done < body.length; done += step) {
        documents_add(&documents, (span){body.data + done, step});
    }
    documents_end(&documents);
    documents_release(&documents);
    buffer_pool_empty(&pool);
    INVARIANT(kept_bytes == 0);
    return digest.low;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const span types[] = {SPAN_INIT("application/json"), SPAN_INIT("text/event-stream"),
                                 SPAN_INIT("application/x-ndjson")};
    char packed[8192];
    uLongf packed_length = sizeof packed;
    if (size < 2 || compress((Bytef *)packed, &packed_length, data + 1, size - 1) != Z_OK) {
        return 0;
    }
    const span type = types[data[0] % COUNT_OF(types)];
    const span body = {(const char *)data + 1, size - 1};
    const uint64_t whole = read_body(type, SPAN(""), body, body.length);
    INVARIANT(read_body(type, SPAN(""), body, 1) == whole);
    INVARIANT(read_body(type, SPAN("deflate"), (span){packed, packed_length}, 1) == whole);
    read_body(type, SPAN("gzip"), body, body.length);
    return 0;
}
