#include "policy/path.h"

#include "base/percent.h"

enum { ORDINARY, SLASH, IRREGULAR, QUERY, FRAGMENT };

static const uint8_t classes[256] = {
    ['/'] = SLASH,     ['?'] = QUERY,      ['#'] = FRAGMENT,          ['%'] = IRREGULAR,
    [';'] = IRREGULAR, ['\\'] = IRREGULAR, ['A' ... 'Z'] = IRREGULAR,
};

enum path_form path_survey(span target, span *path) {
    enum path_form form = PATH_PLAIN;
    size_t length = 0;
    for (; length < target.length; length++) {
        const uint8_t class = classes[(uint8_t)target.data[length]];
        if (class == ORDINARY) {
            continue;
        }
        if (class == QUERY || class == FRAGMENT) {
            break;
        }
        const bool plain_slash =
            class == SLASH && (length + 1 == target.length ||
                               (target.data[length + 1] != '/' && target.data[length + 1] != '.'));
        form = plain_slash ? form : PATH_IRREGULAR;
    }
    *path = span_first(target, length);
    const bool fragmented =
        length < target.length && memchr(target.data + length, '#', target.length - length) != NULL;
    return fragmented ? PATH_FRAGMENTED : form;
}

enum { HIDDEN_DOTS = -1 };

/* 1 for ".", 2 for "..", HIDDEN_DOTS where one of them is only a piece of the segment, else 0. */
static int count_dots(span segment) {
    size_t dots = 0;
    size_t others = 0;
    bool divided = false;
    while (segment.length > 0) {
        bool escaped = false;
        const char c = percent_take(&segment, &escaped);
        if (c != '/' && c != '\\' && (c != ';' || escaped)) {
            dots += c == '.';
            others += c != '.';
        } else if (others == 0 && (dots == 1 || dots == 2)) {
            return HIDDEN_DOTS;
        } else {
            divided = true;
            dots = others = 0;
        }
    }
    if (others > 0 || dots == 0 || dots > 2) {
        return 0;
    }
    return divided ? HIDDEN_DOTS : (int)dots;
}

bool path_resolve(span path, char *output, span *resolved) {
    size_t length = 0;
    while (path.length > 0) {
        const span segment = path_take_segment(&path);
        const int dots = count_dots(segment);
        if (dots == HIDDEN_DOTS) {
            return false;
        }
        if (dots == 2) {
            const char *last_slash = memrchr(output, '/', length);
            length = last_slash != NULL ? (size_t)(last_slash - output) : 0;
        }
        if (dots == 0 || path.length == 0) {
            output[length++] = '/';
        }
        if (dots == 0) {
            memcpy(output + length, segment.data, segment.length);
            length += segment.length;
        }
    }
    *resolved = (span){output, length};
    return true;
}

span path_normalise(span path, char *output) {
    size_t length = 0;
    while (path.length > 0) {
        span whole = path_take_segment(&path);
        span segment = span_cut(&whole, ';');
        if (segment.length > 0) {
            output[length++] = '/';
        }
        while (segment.length > 0) {
            bool escaped = false;
            const char c = percent_take(&segment, &escaped);
            if (c == '/') {
                output[length++] = '%';
                output[length++] = '2';
                output[length++] = 'f';
            } else {
                output[length++] = ascii_lower(c);
            }
        }
    }
    return (span){output, length};
}

static size_t hidden_slash_length(span rest) {
    return rest.data[0] == '\\' ? 1 : span_starts_with(rest, SPAN("%2f")) ? 3 : 0;
}

bool path_hides_slash(span path) {
    while (path.length > 0 && hidden_slash_length(path) == 0) {
        path = span_after(path, 1);
    }
    return path.length > 0;
}

span path_divide(span path, char *output, size_t *shared_segments) {
    size_t length = 0;
    size_t slashes = 0;
    bool divided = false;
    bool owes_slash = false;
    while (path.length > 0) {
        const size_t hidden = hidden_slash_length(path);
        divided |= hidden > 0;
        if (hidden > 0 || path.data[0] == '/') {
            slashes += !divided;
            owes_slash = true;
        } else {
            if (owes_slash) {
                output[length++] = '/';
            }
            output[length++] = path.data[0];
            owes_slash = false;
        }
        path = span_after(path, hidden > 0 ? hidden : 1);
    }
    *shared_segments = slashes - divided;
    return (span){output, length};
}

span host_name_of(span host) {
    size_t end = host.length;
    while (end > 0 && ascii_is_digit(host.data[end - 1])) {
        end--;
    }
    if (end > 0 && host.data[end - 1] == ':') {
        host.length = end - 1;
    }
    while (host.length > 0 && host.data[host.length - 1] == '.') {
        host.length--;
    }
    return host;
}
