#include "replay/report/markup.h"

#include <string.h>

void markup_write(FILE *output, const char *markup, const char *const *texts) {
    for (; *markup != '\0'; markup++) {
        if (*markup != '$') {
            fputc(*markup, output);
            continue;
        }
        for (const char *text = *texts++; *text != '\0'; text++) {
            if (strchr("&<>\"'", *text) != NULL) {
                fprintf(output, "&#%d;", *text);
            } else {
                fputc(*text, output);
            }
        }
    }
}
