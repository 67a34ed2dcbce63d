/* regex.h: people's regular expressions, on PCRE2 with a limit on the work that one match does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/error.h"

typedef struct sl_regex sl_regex;

typedef struct sl_regex_match {
    /* Group 0 is the whole match. A group that took no part is empty. */
    struct {
        size_t start, end;
    } groups[10];
} sl_regex_match;

/* *ret lives as long as the arena. */
int sl_regex_compile(sl_arena *arena, const char *pattern, sl_regex **ret, sl_error *err);

/* The first match at or after `offset`: 1, 0 if there is none, or -E2BIG when the search is too
 * costly. ret may be NULL. */
int sl_regex_find(sl_regex *regex, const char *text, size_t offset, sl_regex_match *ret,
                  sl_error *err);

/* How many steps the last search took. */
size_t sl_regex_cost(const sl_regex *regex);
/* The bytes that it takes up, which counted repeats can make far more than the pattern's. */
size_t sl_regex_size(const sl_regex *regex);

/* Compiles and searches in one call: 1, 0 or an error. */
int sl_regex_test(const char *pattern, const char *text, sl_error *err);
