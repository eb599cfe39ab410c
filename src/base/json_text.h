/* Writing JSON strings straight into a buffer, for paths too hot to build a document. */
#pragma once

#include "base/text.h"

/* With its quotes, in at most 6 bytes for each of `value`. Bytes that are not UTF-8 become U+FFFD.
 */
void text_add_json_string(struct text *text, span value);

/* The length of the well-formed multi-byte character that `text` starts with, or 0 (RFC 3629). */
size_t utf8_character_length(span text);
