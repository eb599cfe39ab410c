#include "auth/signing_keys.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *problem = NULL;
    struct signing_keys *keys = signing_keys_from_jwks((span){(const char *)data, size}, &problem);
    INVARIANT(keys != NULL ? problem == NULL && keys->count > 0 : problem != NULL);
    signing_keys_free(keys);
    return 0;
}
