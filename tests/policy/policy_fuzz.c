#include <stdlib.h>

#include "policy/policy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A policy can name files. Nothing lies beneath this folder, which leaves absolute paths. */
#define NOWHERE "/dev/null/policy.yaml"

static bool could_name_a_file(span yaml) {
    const span keys[] = {SPAN("file"), SPAN("jwks"), SPAN("public_key")};
    for (; yaml.length > 0; yaml = span_after(yaml, 1)) {
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            if (yaml.length >= keys[i].length &&
                span_equal_folded(span_first(yaml, keys[i].length), keys[i])) {
                return true;
            }
        }
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const span yaml = {(const char *)data, size};
    if (could_name_a_file(yaml)) {
        return 0;
    }
    char *faults = NULL;
    size_t length = 0;
    FILE *errors = open_memstream(&faults, &length);
    struct policy *policy = policy_parse(yaml, NOWHERE, errors);
    fclose(errors);
    /* A policy is never refused in silence, nor accepted with a complaint. */
    INVARIANT((policy == NULL) == (length > 0));
    policy_free(policy);
    free(faults);
    return 0;
}
