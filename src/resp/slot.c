#include "resp/slot.h"

enum { CRC16_XMODEM = 0x1021 };

static span hashed_part(span key) {
    const char *end = key.data + key.length;
    const char *open = memchr(key.data, '{', key.length);
    const char *close = open == NULL ? NULL : memchr(open, '}', (size_t)(end - open));
    return close == NULL || close == open + 1 ? key : span_between(open + 1, close);
}

size_t resp_slot(span key) {
    const span part = hashed_part(key);
    uint32_t crc = 0;
    for (size_t i = 0; i < part.length; i++) {
        crc ^= (uint32_t)(uint8_t)part.data[i] << 8;
        for (int bit = 0; bit < 8; bit++) {
            crc = crc << 1 ^ (crc & 0x8000 ? CRC16_XMODEM : 0);
        }
    }
    return crc % RESP_SLOTS;
}
