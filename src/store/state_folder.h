/* The folder that holds the file of saved state. All of these fail with errno set. */
#pragma once

#include "store/state_file.h"

#define STATE_FILE_NAME "state"

enum { SET_ASIDE_NAME_MAX = 64 };

/* Makes the folder if need be, locks it until the returned descriptor is closed, and makes it
 * private if it holds nothing else. EWOULDBLOCK means that another process has it. */
int state_folder_open(const char *path);

/* The file's bytes, which the caller frees. ENOENT means that there is none. */
MUST_USE bool state_folder_read(int folder, char **bytes, size_t *length);

/* Replaces the file in one step, once the new one is on the disk. A failure leaves the old one. */
MUST_USE bool state_folder_save(int folder, const struct state_contents *contents);

/* Renames the file to a new name that includes `reason`. */
MUST_USE bool state_folder_set_aside(int folder, const char *reason,
                                     char name[static SET_ASIDE_NAME_MAX]);
