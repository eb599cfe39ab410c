#include "auth/signature.h"

#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/rsa.h>

struct signature_algorithm {
    const char *name;
    const char *hash;
    unsigned kinds; /* a bit for each key_kind */
    bool is_pss;
    int ecdsa_half_size;
};

static const struct signature_algorithm algorithms[] = {
    {"HS256", "SHA256", 1U << KEY_SECRET, false, 0},
    {"HS384", "SHA384", 1U << KEY_SECRET, false, 0},
    {"HS512", "SHA512", 1U << KEY_SECRET, false, 0},
    {"RS256", "SHA256", 1U << KEY_RSA, false, 0},
    {"RS384", "SHA384", 1U << KEY_RSA, false, 0},
    {"RS512", "SHA512", 1U << KEY_RSA, false, 0},
    {"PS256", "SHA256", 1U << KEY_RSA, true, 0},
    {"PS384", "SHA384", 1U << KEY_RSA, true, 0},
    {"PS512", "SHA512", 1U << KEY_RSA, true, 0},
    {"ES256", "SHA256", 1U << KEY_P256, false, 32},
    {"ES384", "SHA384", 1U << KEY_P384, false, 48},
    {"ES512", "SHA512", 1U << KEY_P521, false, 66},
    {"EdDSA", NULL, 1U << KEY_ED25519 | 1U << KEY_ED448, false, 0},
    {"Ed25519", NULL, 1U << KEY_ED25519, false, 0},
    {"Ed448", NULL, 1U << KEY_ED448, false, 0},
};

const struct signature_algorithm *signature_algorithm_named(span name) {
    for (size_t i = 0; i < COUNT_OF(algorithms); i++) {
        if (span_equal(name, span_of(algorithms[i].name))) {
            return &algorithms[i];
        }
    }
    return NULL;
}

bool signature_algorithm_fits(const struct signature_algorithm *algorithm,
                              const struct signing_key *key) {
    /* An Edwards key has one algorithm, under two names. */
    return (algorithm->kinds >> key->kind & 1) != 0 &&
           (key->algorithm.length == 0 || algorithm->hash == NULL ||
            span_equal(key->algorithm, span_of(algorithm->name)));
}

static const unsigned char *bytes_of(span text) {
    return (const unsigned char *)text.data;
}

static bool verify_hmac(const char *hash, span secret, span message, span signature) {
    unsigned char expected[EVP_MAX_MD_SIZE];
    size_t length = 0;
    return EVP_Q_mac(NULL, "HMAC", NULL, hash, NULL, secret.data, secret.length, bytes_of(message),
                     message.length, expected, sizeof expected, &length) != NULL &&
           length == signature.length && CRYPTO_memcmp(expected, signature.data, length) == 0;
}

static bool verify_public(const struct signature_algorithm *algorithm, EVP_PKEY *key, span message,
                          span signature) {
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    EVP_PKEY_CTX *settings = NULL;
    const bool right =
        context != NULL &&
        EVP_DigestVerifyInit_ex(context, &settings, algorithm->hash, NULL, NULL, key, NULL) == 1 &&
        (!algorithm->is_pss ||
         (EVP_PKEY_CTX_set_rsa_padding(settings, RSA_PKCS1_PSS_PADDING) > 0 &&
          EVP_PKEY_CTX_set_rsa_pss_saltlen(settings, RSA_PSS_SALTLEN_DIGEST) > 0)) &&
        EVP_DigestVerify(context, bytes_of(signature), signature.length, bytes_of(message),
                         message.length) == 1;
    EVP_MD_CTX_free(context);
    return right;
}

/* A token has the two numbers side by side; OpenSSL wants them in DER. */
static bool verify_ecdsa(const struct signature_algorithm *algorithm, EVP_PKEY *key, span message,
                         span signature) {
    const int half = algorithm->ecdsa_half_size;
    if (signature.length != 2 * (size_t)half) {
        return false;
    }
    ECDSA_SIG *pair = ECDSA_SIG_new();
    BIGNUM *r = BN_bin2bn(bytes_of(signature), half, NULL);
    BIGNUM *s = BN_bin2bn(bytes_of(signature) + half, half, NULL);
    unsigned char *der = NULL;
    int length = 0;
    if (pair != NULL && ECDSA_SIG_set0(pair, r, s) == 1) {
        length = i2d_ECDSA_SIG(pair, &der);
    } else {
        BN_free(r);
        BN_free(s);
    }
    const bool right = length > 0 && verify_public(algorithm, key, message,
                                                   (span){(const char *)der, (size_t)length});
    OPENSSL_free(der);
    ECDSA_SIG_free(pair);
    return right;
}

bool signature_is_right(const struct signature_algorithm *algorithm, const struct signing_key *key,
                        span message, span signature) {
    const bool right = key->kind == KEY_SECRET
                           ? verify_hmac(algorithm->hash, key->secret, message, signature)
                       : algorithm->ecdsa_half_size > 0
                           ? verify_ecdsa(algorithm, key->public_key, message, signature)
                           : verify_public(algorithm, key->public_key, message, signature);
    /* The thread's TLS connections would take what is left in the queue for their own errors. */
    ERR_clear_error();
    return right;
}
