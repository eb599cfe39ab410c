/* What is wrong with a file, gathered so that every fault is reported at once. */
#pragma once

#include <stdio.h>

#include "base/arena.h"

enum { FAULTS_KEPT_MAX = 500 };

struct place {
    const char *source; /* a file's name, or a command-line flag */
    uint32_t line;      /* from 1; 0 for the source as a whole */
    uint32_t column;
};

/* Zeroed, it holds none. */
struct faults {
    struct arena arena;
    struct fault *kept;
    size_t kept_count;
    size_t count;
};

PRINTF_LIKE(3) void faults_add(struct faults *faults, struct place place, const char *format, ...);

/* Once it is false, a message is not worth any work. */
static inline bool faults_have_room(const struct faults *faults) {
    return faults->count < FAULTS_KEPT_MAX;
}

/* Writes a SOURCE:LINE:COLUMN line for each fault, in the order of the file, and frees them. */
void faults_report(struct faults *faults, FILE *output);

/* The arguments for "%.*s" that quote no more of a value than a reader needs. */
#define EXCERPT(text) (int)((text).length < 100 ? (text).length : 100), (text).data

/* Finds the name that a misspelt one was meant to be. Set `written`, then offer each name. */
struct suggestion {
    span written;
    span best; /* empty while nothing is close */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, span name);
