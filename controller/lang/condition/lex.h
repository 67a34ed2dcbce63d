/* lex.h: a condition's text as tokens. */
#pragma once

#include "lang/value.h"

typedef struct sl_expr_token {
    enum {
        SL_TOKEN_END,
        SL_TOKEN_LITERAL,
        SL_TOKEN_WORD,
        SL_TOKEN_SYMBOL,
    } kind;
    size_t at;
    const char *text; /* as it was written */
    sl_value value;   /* of a literal */
} sl_expr_token;

/* The last token is always SL_TOKEN_END, after an error too. */
const sl_expr_token *sl_expr_lex(sl_work *work, const char *text);
