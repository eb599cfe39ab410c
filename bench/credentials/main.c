/* Makes many credentials. It prints a header line for each, and writes what the gateway needs in
 * order to check them to FILE.
 *
 *   credentials api-keys COUNT FILE   the file lists the keys' hashes
 *   credentials tokens COUNT FILE     JWTs signed by RS256; the file is the public key
 */
#include <err.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <openssl/sha.h>
#include <stdlib.h>
#include <time.h>

#include "base/text.h"

enum { RSA_BITS = 2048, PART_MAX = 512, DAY_SECONDS = 86400 };

static void make_api_keys(unsigned count, FILE *file) {
    for (unsigned i = 0; i < count; i++) {
        char key[PART_MAX];
        unsigned char hash[SHA256_DIGEST_LENGTH];
        const int length = snprintf(key, sizeof key, "bench-secret-%027u", i);
        SHA256((const unsigned char *)key, (size_t)length, hash);
        printf("X-API-Key: %s\n", key);
        fprintf(file, "- {id: key-%u, user: user-%u, sha256: \"", i, i);
        for (size_t byte = 0; byte < sizeof hash; byte++) {
            fprintf(file, "%02x", hash[byte]);
        }
        fputs("\"}\n", file);
    }
}

static void add_base64url(struct text *text, span bytes) {
    unsigned char encoded[2 * PART_MAX];
    EVP_EncodeBlock(encoded, (const unsigned char *)bytes.data, (int)bytes.length);
    for (const unsigned char *c = encoded; *c != '\0' && *c != '='; c++) {
        text_add_char(text, (char)(*c == '+' ? '-' : *c == '/' ? '_' : *c));
    }
}

static void print_token(EVP_PKEY *signer, unsigned user) {
    char claims[PART_MAX];
    snprintf(claims, sizeof claims,
             "{\"iss\":\"bench\",\"aud\":\"api\",\"sub\":\"user-%u\",\"exp\":%jd}", user,
             (intmax_t)time(NULL) + DAY_SECONDS);
    char buffer[4 * PART_MAX];
    struct text token = text_over(buffer, sizeof buffer);
    add_base64url(&token, SPAN("{\"alg\":\"RS256\",\"typ\":\"JWT\"}"));
    text_add_char(&token, '.');
    add_base64url(&token, span_of(claims));

    unsigned char signature[PART_MAX];
    size_t length = sizeof signature;
    EVP_MD_CTX *signing = EVP_MD_CTX_new();
    if (signing == NULL || EVP_DigestSignInit(signing, NULL, EVP_sha256(), NULL, signer) != 1 ||
        EVP_DigestSign(signing, signature, &length, (const void *)buffer, token.length) != 1) {
        errx(EXIT_FAILURE, "cannot sign a token");
    }
    EVP_MD_CTX_free(signing);
    text_add_char(&token, '.');
    add_base64url(&token, (span){(const char *)signature, length});
    printf("Authorization: Bearer %.*s\n", SPAN_ARGS(text_span(&token)));
}

static void make_tokens(unsigned count, FILE *file) {
    EVP_PKEY *signer = EVP_RSA_gen(RSA_BITS);
    if (signer == NULL || PEM_write_PUBKEY(file, signer) != 1) {
        errx(EXIT_FAILURE, "cannot make a signing key");
    }
    for (unsigned user = 0; user < count; user++) {
        print_token(signer, user);
    }
    EVP_PKEY_free(signer);
}

int main(int count, char **arguments) {
    uint64_t wanted = 0;
    if (count != 4 || !span_to_u64(span_of(arguments[2]), &wanted) || wanted > UINT32_MAX ||
        (strcmp(arguments[1], "api-keys") != 0 && strcmp(arguments[1], "tokens") != 0)) {
        errx(2, "usage: credentials api-keys|tokens COUNT FILE");
    }
    FILE *file = fopen(arguments[3], "we");
    if (file == NULL) {
        err(EXIT_FAILURE, "%s", arguments[3]);
    }
    (strcmp(arguments[1], "tokens") == 0 ? make_tokens : make_api_keys)((unsigned)wanted, file);
    if (fclose(file) != 0) {
        err(EXIT_FAILURE, "%s", arguments[3]);
    }
    return EXIT_SUCCESS;
}
