#include "support/outside_data.h"

#include <limits.h>
#include <stdlib.h>

FILE *open_outside_data_or_skip(const char *name) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/../shared/data/%s", PROJECT_ROOT, name);
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        printf("skipped: %s is absent\n", path);
        exit(EXIT_SKIPPED);
    }
    return file;
}
