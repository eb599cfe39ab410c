/* Finding a time zone's file by its name. */
#include "limit/zone.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_MAX_LENGTH = 100, FILE_MAX_BYTES = 1 << 20 };

/* Closes without losing the errno of an earlier failure. */
static void close_quietly(int descriptor) {
    const int cause = errno;
    close(descriptor);
    errno = cause;
}

/* Opens the entry of `folder`, which it closes, that has this name in any letter case. Only what
 * the folder lists can be opened, so no name leads outside it. */
static int open_entry(int folder, span name) {
    DIR *listing = fdopendir(folder);
    if (listing == NULL) {
        close_quietly(folder);
        return -1;
    }
    const struct dirent *entry = readdir(listing);
    while (entry != NULL &&
           (entry->d_name[0] == '.' || !span_equal_folded(span_of(entry->d_name), name))) {
        entry = readdir(listing);
    }
    errno = ENOENT;
    const int opened = entry == NULL ? -1 : openat(folder, entry->d_name, O_RDONLY | O_CLOEXEC);
    const int cause = errno;
    closedir(listing);
    errno = cause;
    return opened;
}

static struct zone *unknown(span name, struct error *error) {
    const int cause = errno;
    const int length = name.length < NAME_MAX_LENGTH ? (int)name.length : NAME_MAX_LENGTH;
    if (cause == ENOENT || cause == ENOTDIR) {
        error_set(error, "\"%.*s\" is not a time zone; use a name such as Europe/Paris, or UTC",
                  length, name.data);
    } else {
        error_set(error, "cannot read time zone \"%.*s\": %s", length, name.data, strerror(cause));
    }
    errno = cause;
    return NULL;
}

static struct zone *read_zone(int file, span name, struct error *error) {
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > FILE_MAX_BYTES) {
        errno = ENOENT;
        return unknown(name, error);
    }
    char *bytes = malloc((size_t)status.st_size + 1);
    const ssize_t length = bytes == NULL ? -1 : read(file, bytes, (size_t)status.st_size);
    struct zone *zone =
        length < 0 ? unknown(name, error) : zone_parse((span){bytes, (size_t)length}, error);
    const int cause = errno;
    free(bytes);
    errno = cause;
    return zone;
}

struct zone *zone_load(span name, struct error *error) {
    name = span_trim(name);
    if (span_equal_folded(name, SPAN("UTC"))) {
        return zone_utc(error);
    }
    const char *root = secure_getenv("TZDIR");
    if (root == NULL || root[0] == '\0') {
        root = "/usr/share/zoneinfo";
    }
    int file = open(root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (file < 0) {
        const int cause = errno;
        error_set(error, "cannot read time zones in %s: %s; install tzdata", root, strerror(cause));
        errno = cause;
        return NULL;
    }
    for (span rest = name; rest.length > 0 && file >= 0;) {
        file = open_entry(file, span_cut(&rest, '/'));
    }
    if (file < 0) {
        return unknown(name, error);
    }
    struct zone *zone = read_zone(file, name, error);
    close_quietly(file);
    return zone;
}
