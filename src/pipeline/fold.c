#include "pipeline/fold.h"

#include <limits.h>
#include <locale.h>
#include <pthread.h>
#include <wchar.h>
#include <wctype.h>

static locale_t unicode;

static void load_unicode(void) {
    unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Languages trim more than iswspace does: control characters, no-break spaces and the BOM. */
static bool is_trimmed(wint_t c) {
    return c <= ' ' || iswspace(c) || c == 0x85 || c == 0xa0 || c == 0x2007 || c == 0x202f ||
           c == 0xfeff;
}

/* Going through upper case also joins the letters that have two lower forms, such as sigma. */
static size_t write_folded(wint_t c, char *output) {
    const wint_t sharp_s = 0xdf;
    const wint_t folded = towlower(towupper(c));
    if (folded == sharp_s) {
        output[0] = output[1] = 's';
        return 2;
    }
    return wcrtomb(output, (wchar_t)folded, &(mbstate_t){0});
}

span fold_name(span text, struct arena *arena) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* A letter's other case can take three bytes in place of two. */
    char *folded = arena_alloc(arena, text.length + text.length / 2 + MB_LEN_MAX);
    if (folded == NULL) {
        return (span){0};
    }
    pthread_once(&once, load_unicode);
    const locale_t previous = uselocale(unicode);
    size_t length = 0;
    size_t trimmed_length = 0;
    while (text.length > 0) {
        wchar_t c = (uint8_t)text.data[0];
        size_t size = c < 0x80 ? 1 : mbrtowc(&c, text.data, text.length, &(mbstate_t){0});
        const bool is_character = size <= text.length;
        const bool trimmed = is_character && is_trimmed((wint_t)c);
        if (!is_character || c < 0x80) {
            size = 1;
            folded[length++] = ascii_lower(text.data[0]);
        } else {
            length += write_folded((wint_t)c, folded + length);
        }
        trimmed_length = trimmed ? trimmed_length : length;
        length = trimmed_length == 0 ? 0 : length;
        text = span_after(text, size);
    }
    uselocale(previous);
    return (span){folded, trimmed_length};
}
