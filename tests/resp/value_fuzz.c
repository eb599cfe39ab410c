/* Whatever is read as an array gives up exactly as many elements as it says it has. */
#include "resp/greeting.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    span rest = {(const char *)data, size};
    struct resp_value value;
    while (resp_read(&rest, &value) == RESP_READ) {
        char buffer[RESP_FAILURE_MAX];
        struct text why = text_over(buffer, sizeof buffer);
        enum greeting_step step = GREETING_HELLO;
        greeting_read(&(struct resp_access){0}, &step, value, &why);
        for (int64_t left = value.kind == RESP_ARRAY ? value.number : 0; left > 0; left--) {
            resp_next(&value);
            INVARIANT(value.number == left - 1 && (left == 1) == (value.text.length == 0));
        }
    }
    return 0;
}
