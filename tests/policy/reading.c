#include "policy/reading.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[] = "/tmp/headgate-test-XXXXXX";
static struct policy *policy;
static char *faults;

static void parse(const char *yaml) {
    policy_free(policy);
    free(faults);
    size_t size = 0;
    FILE *errors = open_memstream(&faults, &size);
    write_file("p.yaml", yaml);
    policy = policy_load("p.yaml", errors);
    fclose(errors);
}

const struct policy *read_valid(const char *yaml) {
    parse(yaml);
    assert_string_equal(faults, "");
    assert_non_null(policy);
    return policy;
}

const char *faults_of(const char *yaml) {
    parse(yaml);
    if (policy != NULL) {
        fail_msg("no fault in:\n%s", yaml);
    }
    return faults;
}

void assert_holds(const char *text, const char *piece) {
    if (strstr(text, piece) == NULL) {
        fail_msg("\"%s\" is not in:\n%s", piece, text);
    }
}

void write_file(const char *name, const char *contents) {
    FILE *file = fopen(name, "we");
    assert_non_null(file);
    fputs(contents, file);
    assert_int_equal(fclose(file), 0);
}

int enter_scratch_folder(void **state) {
    (void)state;
    return mkdtemp(folder) != NULL ? chdir(folder) : -1;
}

int leave_scratch_folder(void **state) {
    (void)state;
    DIR *listing = opendir(folder);
    if (listing == NULL) {
        return -1;
    }
    for (const struct dirent *entry; (entry = readdir(listing)) != NULL;) {
        unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
    return rmdir(folder);
}
