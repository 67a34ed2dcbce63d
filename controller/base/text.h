/* text.h: C strings. A NULL argument reads as "", which is how Kubernetes treats an absent
 * string. Results that are not const are the caller's to free. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

#define SL_DIGITS "0123456789"
#define SL_BYTE_ORDER_MARK "\xef\xbb\xbf"

static inline bool sl_empty(const char *text)
{
    return !text || !*text;
}

static inline const char *sl_or(const char *text, const char *fallback)
{
    return sl_empty(text) ? fallback : text;
}

bool sl_equal(const char *a, const char *b);
/* sl_one_of(phase, SL_STRINGS("Failed", "Error")) */
bool sl_one_of(const char *text, const char *const *choices);
/* Its place among the choices, or 0 if it is none of them. */
int sl_index_or_first(const char *text, const char *const *choices);
/* What follows the prefix, or NULL when text does not start with it. */
const char *sl_skip_prefix(const char *text, const char *prefix);
/* What follows the first `mark` in the text, or NULL if it has none. */
const char *sl_after(const char *text, const char *mark);
const char *sl_skip_byte_order_mark(const char *text);
bool sl_ends_with(const char *text, const char *suffix);
/* Whether it has no character but those. True of "". */
bool sl_has_only(const char *text, const char *characters);

/* How many lower-case hex digits it begins with. */
size_t sl_hex_length(const char *text);

/* Cuts white space from both ends, in place; returns the new start. */
char *sl_trim(char *text);
/* Of ASCII letters, in place; returns the text. */
char *sl_lower(char *text);
/* What follows the last slash, or else all of it. */
const char *sl_last_part(const char *path);
/* Whether the path is that folder or lies under it, by their text alone. */
bool sl_path_is_within(const char *path, const char *folder);
/* The pieces between separators, trimmed, without the empty ones. */
sl_strings sl_split(sl_arena *arena, const char *text, char separator);
const char *sl_join(sl_arena *arena, sl_strings pieces, const char *separator);
/* For messages: "a, b and 7 more", with at most `most` of them named. */
const char *sl_join_some(sl_arena *arena, sl_strings pieces, size_t most);
void sl_sort(sl_strings strings);
/* The strings are copied too. */
sl_strings sl_strings_copy(sl_arena *arena, sl_strings strings);
/* Appends the strings up to the first NULL, without copying them. */
void sl_push_all(sl_arena *arena, sl_strings *list, const char *const *strings);
bool sl_contains(sl_strings strings, const char *text);

char *sl_replace_all(const char *text, const char *from, const char *to);

/* True only if all of text is one decimal integer that fits. */
bool sl_parse_int(const char *text, int64_t *ret);

/* The length of the first character, or 0 if it is malformed, overlong or a surrogate. */
size_t sl_utf8_decode(const char *bytes, size_t available, uint32_t *ret);
bool sl_utf8_valid(const char *bytes, size_t length);
/* Overwrites each byte that is not UTF-8 with '?'. */
void sl_utf8_repair(char *text);
/* Valid UTF-8 of at most `limit` bytes, ending in "..." if it was cut. limit is at least 3. */
char *sl_clip(const char *text, size_t limit);
#define sl_arena_clip(arena, text, limit) sl_arena_own(arena, sl_clip(text, limit))
/* The same, but cut in the middle, for errors that end with their cause. limit is at least 16. */
char *sl_abridge(const char *text, size_t limit);
