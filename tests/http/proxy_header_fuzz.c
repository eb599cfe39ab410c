/* A complete header is complete by its own bytes alone, and incomplete without its last. */
#include "http/proxy_header.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const span input = {(const char *)data, size};
    struct address source = {0};
    size_t length = 0;
    size_t again = 0;
    if (proxy_header_parse(input, &length, &source) == PROXY_COMPLETE) {
        INVARIANT(length <= size);
        INVARIANT(proxy_header_parse(span_first(input, length), &again, &source) == PROXY_COMPLETE);
        INVARIANT(again == length);
        INVARIANT(proxy_header_parse(span_first(input, length - 1), &again, &source) ==
                  PROXY_INCOMPLETE);
    }
    return 0;
}
