#include "auth/digest.h"

#include <openssl/evp.h>

bool digest_of(span text, struct digest *digest) {
    return EVP_Digest(text.data, text.length, digest->bytes, NULL, EVP_sha256(), NULL) == 1;
}

bool digest_parse(span text, struct digest *digest) {
    if (text.length != 2 * sizeof digest->bytes) {
        return false;
    }
    for (size_t i = 0; i < sizeof digest->bytes; i++) {
        const int high = ascii_hex_value(text.data[2 * i]);
        const int low = ascii_hex_value(text.data[2 * i + 1]);
        if (high < 0 || low < 0) {
            return false;
        }
        digest->bytes[i] = (uint8_t)(high * 16 + low);
    }
    return true;
}
