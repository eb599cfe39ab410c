#include "auth/base64url.h"

#include <limits.h>
#include <openssl/evp.h>

/* The standard alphabet's character for a URL-safe one, or one that OpenSSL refuses. */
static unsigned char standard_form(char c) {
    const char lower = ascii_lower(c);
    if (ascii_is_digit(c) || (lower >= 'a' && lower <= 'z')) {
        return (unsigned char)c;
    }
    return c == '-' ? '+' : c == '_' ? '/' : '!';
}

bool base64url_decode(span text, struct arena *arena, span *bytes) {
    const size_t padded = (text.length + 3) / 4 * 4;
    unsigned char *standard = padded <= INT_MAX ? arena_alloc(arena, 2 * padded) : NULL;
    if (standard == NULL || text.length % 4 == 1) {
        return false;
    }
    for (size_t i = 0; i < padded; i++) {
        standard[i] = i < text.length ? standard_form(text.data[i]) : 'A';
    }
    unsigned char *decoded = standard + padded;
    *bytes = (span){(const char *)decoded, text.length * 3 / 4};
    /* With zero digits as padding, the last digit's unused bits show up in the next byte. */
    return padded == 0 || (EVP_DecodeBlock(decoded, standard, (int)padded) >= 0 &&
                           (padded == text.length || decoded[bytes->length] == 0));
}
