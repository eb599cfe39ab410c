/* Paragraphs and tables for a terminal or a pipe. */
#pragma once

#include <stdio.h>

#include "replay/caveats.h"
#include "replay/words.h"

enum { TABLE_COLUMNS_MAX = 8, PARAGRAPH_WIDTH = 96 };

/* Wrapped at spaces. Its first line starts with `opening`, and the others are indented as far. */
PRINTF_LIKE(3) void print_paragraph(FILE *output, const char *opening, const char *format, ...);

/* After a blank line; bold on a terminal. */
void print_heading(FILE *output, const char *heading);

/* Zero it but for `alignments`, which has an l or an r for each column. */
struct text_table {
    const char *alignments;
    struct words *cells;
    size_t count;
    size_t capacity;
};

/* Takes a text for each column. */
void text_table_add(struct text_table *table, const char *const *row);
#define TEXT_TABLE_ADD(table, ...)                                                                 \
    text_table_add(table, (const char *[TABLE_COLUMNS_MAX]){__VA_ARGS__})

/* Leaves out each column that has nothing under its title, and frees the table. */
void text_table_print(FILE *output, const char *indent, struct text_table *table);

/* Each prints nothing if there is nothing to say. */
void print_caveats(FILE *output, const char *heading, const struct caveats *caveats);
void print_unreadable(FILE *output, const struct log_survey *survey);
