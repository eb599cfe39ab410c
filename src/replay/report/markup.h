/* Writing HTML in which outside text stays text. */
#pragma once

#include <stdio.h>

/* Copies the markup, with each $ replaced by the next text, escaped. */
void markup_write(FILE *output, const char *markup, const char *const *texts);
#define MARKUP(output, markup, ...) markup_write(output, markup, (const char *[]){__VA_ARGS__})
