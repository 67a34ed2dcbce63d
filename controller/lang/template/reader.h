/* reader.h: the place in a template's text that the parser has reached, and the parsing of what
 * stands inside one action. */
#pragma once

#include "lang/template/tree.h"

#define SL_TEMPLATE_SPACES " \t\r\n"

typedef struct sl_declared {
    const char *name;
    const struct sl_declared *earlier;
} sl_declared;

typedef struct sl_reader {
    sl_work *work;
    const char *source, *cursor;
    const sl_declared *variables; /* those in scope, apart from $ */
} sl_reader;

/* Points the work at the cursor, and returns its offset. */
size_t sl_reader_mark(sl_reader *reader);
/* Skips spaces, but not the one that belongs to " -}}". */
void sl_reader_skip(sl_reader *reader);
/* Whether "}}" or " -}}" is at the cursor. */
bool sl_reader_at_close(const sl_reader *reader);
/* Skips spaces, then takes the word if it is there. */
bool sl_reader_keyword(sl_reader *reader, const char *word);

/* Reads up to the closing braces or parenthesis. Only a range may declare two variables. */
const sl_pipeline *sl_reader_pipeline(sl_reader *reader, bool in_range);
