/* literal.h: numbers and quoted strings as Go writes them, for conditions and templates. */
#pragma once

#include "lang/value.h"

/* Both read at *cursor and move it past what they read. Bad text is an error. */

/* 42, 1_000, 0x2a, 0o52, 0b11, .5, 1e-3, without a sign. With `octal`, 052 is 42 too. */
sl_value sl_scan_number(sl_work *work, const char **cursor, bool octal);
/* Between double or single quotes, with escapes; or between backquotes, without. */
sl_value sl_scan_string(sl_work *work, const char **cursor);

/* True only if all of text is a float as Go's ParseFloat reads one. */
bool sl_parse_float(const char *text, double *ret);
