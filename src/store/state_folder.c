#include "store/state_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNFINISHED_NAME STATE_FILE_NAME ".new"

/* Closes the descriptor and returns `result`, with errno as it was. */
static bool closing(int descriptor, bool result) {
    const int cause = errno;
    close(descriptor);
    errno = cause;
    return result;
}

static bool make_folders(const char *path) {
    char part[PATH_MAX];
    const size_t length = strnlen(path, sizeof part - 1);
    for (size_t end = 1; end <= length; end++) {
        if (end == length || path[end] == '/') {
            *(char *)mempcpy(part, path, end) = '\0';
            if (mkdir(part, 0700) != 0 && errno != EEXIST) {
                return false;
            }
        }
    }
    return true;
}

static bool is_empty(const char *path) {
    DIR *listing = opendir(path);
    if (listing == NULL) {
        return false;
    }
    int count = 0;
    while (count <= 2 && readdir(listing) != NULL) {
        count++;
    }
    closedir(listing);
    return count <= 2;
}

int state_folder_open(const char *path) {
    const int flags = O_RDONLY | O_DIRECTORY | O_CLOEXEC;
    int folder = open(path, flags);
    if (folder < 0 && errno == ENOENT && make_folders(path)) {
        folder = open(path, flags);
    }
    if (folder < 0 || (flock(folder, LOCK_EX | LOCK_NB) != 0 && !closing(folder, false))) {
        return -1;
    }
    /* A folder with other things in it is not ours to close off. The file is private either way. */
    if (is_empty(path)) {
        struct stat status;
        if (fstat(folder, &status) == 0 && (status.st_mode & S_ISVTX) == 0) {
            fchmod(folder, status.st_mode & S_IRWXU);
        }
    }
    return folder;
}

bool state_folder_read(int folder, char **bytes, size_t *length) {
    const int file = openat(folder, STATE_FILE_NAME, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct stat status;
    if (file < 0) {
        return false;
    }
    *bytes = fstat(file, &status) == 0 ? malloc((size_t)status.st_size + 1) : NULL;
    ssize_t got = *bytes == NULL ? -1 : 1;
    for (*length = 0; got > 0; *length += got > 0 ? (size_t)got : 0) {
        got = read(file, *bytes + *length, (size_t)status.st_size - *length);
    }
    if (got < 0) {
        free(*bytes);
        *bytes = NULL;
    }
    return closing(file, got == 0);
}

bool state_folder_save(int folder, const struct state_contents *contents) {
    unlinkat(folder, UNFINISHED_NAME, 0);
    const int file = openat(folder, UNFINISHED_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0) {
        return false;
    }
    if (closing(file, state_file_write(file, contents, dated_now) && fsync(file) == 0) &&
        renameat(folder, UNFINISHED_NAME, folder, STATE_FILE_NAME) == 0) {
        return fsync(folder) == 0 || errno == EINVAL;
    }
    const int cause = errno;
    unlinkat(folder, UNFINISHED_NAME, 0);
    errno = cause;
    return false;
}

bool state_folder_set_aside(int folder, const char *reason, char name[static SET_ASIDE_NAME_MAX]) {
    /* The folder is locked, so a name that is free stays free. */
    unsigned number = 1;
    do {
        snprintf(name, SET_ASIDE_NAME_MAX, STATE_FILE_NAME ".%s-%u", reason, number++);
    } while (faccessat(folder, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0);
    return renameat(folder, STATE_FILE_NAME, folder, name) == 0;
}
