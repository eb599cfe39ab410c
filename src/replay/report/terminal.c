#include "replay/report/terminal.h"

#include <stdarg.h>
#include <unistd.h>

#include "replay/memory.h"
#include "replay/report/phrases.h"

void print_paragraph(FILE *output, const char *opening, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const size_t indent = strlen(opening);
    size_t column = indent;
    fputs(opening, output);
    for (span rest = span_of(text); rest.length > 0;) {
        const span word = span_cut(&rest, ' ');
        if (column > indent && column + 1 + word.length > PARAGRAPH_WIDTH) {
            fprintf(output, "\n%*s", (int)indent, "");
            column = indent;
        }
        column += (size_t)fprintf(output, "%s%.*s", column > indent ? " " : "", SPAN_ARGS(word));
    }
    fputc('\n', output);
}

void print_heading(FILE *output, const char *heading) {
    const bool bold = isatty(fileno(output)) && getenv("NO_COLOR") == NULL;
    fprintf(output, "\n%s%s%s\n", bold ? "\033[1m" : "", heading, bold ? "\033[0m" : "");
}

void text_table_add(struct text_table *table, const char *const *row) {
    for (size_t i = 0; table->alignments[i] != '\0'; i++) {
        table->cells =
            with_room(table->cells, table->count, &table->capacity, sizeof *table->cells);
        table->cells[table->count++] = words_printf("%s", row[i] != NULL ? row[i] : "");
    }
}

static int character_count(const char *text) {
    int count = 0;
    for (; *text != '\0'; text++) {
        count += ((uint8_t)*text & 0xc0) != 0x80;
    }
    return count;
}

static void print_row(FILE *output, const char *alignments, const struct words *row,
                      const int *widths) {
    int gap = 0;
    for (size_t i = 0; alignments[i] != '\0'; i++) {
        const int spare = widths[i] - character_count(row[i].text);
        if (widths[i] > 0 && row[i].text[0] != '\0') {
            fprintf(output, "%*s%s", gap + (alignments[i] == 'r' && spare > 0 ? spare : 0), "",
                    row[i].text);
            gap = 2 + (alignments[i] == 'l' && spare > 0 ? spare : 0);
        } else if (widths[i] > 0) {
            gap += widths[i] + 2;
        }
    }
    fputc('\n', output);
}

void text_table_print(FILE *output, const char *indent, struct text_table *table) {
    enum { WIDEST_COLUMN = 48 };
    const size_t columns = strlen(table->alignments);
    int widths[TABLE_COLUMNS_MAX] = {0};
    /* From the last row up, so that a title counts only above something. */
    for (size_t i = table->count; i-- > 0;) {
        const int width = character_count(table->cells[i].text);
        int *widest = &widths[i % columns];
        if (width > *widest && (i >= columns || *widest > 0)) {
            *widest = width < WIDEST_COLUMN ? width : WIDEST_COLUMN;
        }
    }
    for (size_t i = 0; i < table->count && table->count > columns; i += columns) {
        fputs(indent, output);
        print_row(output, table->alignments, &table->cells[i], widths);
    }
    free(table->cells);
}

void print_caveats(FILE *output, const char *heading, const struct caveats *caveats) {
    if (caveats->count > 0) {
        print_heading(output, heading);
    }
    for (size_t i = 0; i < caveats->count; i++) {
        const struct policy_limit *limit = caveats->items[i].limit;
        print_paragraph(output, "  - ", "%s%s%s", limit != NULL ? limit->name.data : "",
                        limit != NULL ? ": " : "", caveats->items[i].text);
    }
}

void print_unreadable(FILE *output, const struct log_survey *survey) {
    if (survey->unreadable > 0) {
        print_heading(
            output,
            words_printf("%s left out", counted(survey->unreadable, "unreadable line").text).text);
    }
    for (size_t i = 0; i < survey->unreadable && i < UNREADABLE_SHOWN; i++) {
        const struct unreadable_line *line = &survey->first_unreadable[i];
        fprintf(output, "  %s: %s\n    %s\n",
                place_words(survey, line->place.file, line->place.line).text, line->problem,
                shown((span){line->excerpt, line->excerpt_length}).text);
    }
    if (survey->unreadable > UNREADABLE_SHOWN) {
        fprintf(output, "  and %s more\n", grouped(survey->unreadable - UNREADABLE_SHOWN).text);
    }
}
