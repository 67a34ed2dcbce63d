/* glob.h: shell patterns with `*`, `**`, `?`, `[a-z]`, `[!a]`, `{a,b}` and `\`. A malformed pattern
 * matches nothing, and NULL reads as "". */
#pragma once

#include <stdbool.h>

bool sl_glob_valid(const char *pattern);

/* `*` matches any text. */
bool sl_glob_match(const char *pattern, const char *text);
/* `*` and `?` stop at a slash, and `**` does not. */
bool sl_glob_match_path(const char *pattern, const char *path);
