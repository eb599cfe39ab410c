/* From a document to a policy: where a file and the flags of `headgate run` meet. */
#pragma once

#include "policy/policy.h"

/* Finishes the reader. `root` is NULL if a fault has left no document. */
struct policy *policy_build(struct reader *reader, const struct node *root, const char *path,
                            FILE *errors);
