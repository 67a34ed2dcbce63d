#include "lang/condition/lex.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "lang/literal.h"

static const char *skip_blanks(const char *text)
{
    for (;;) {
        const char *close = sl_skip_prefix(text, "/*") ? strstr(text + 2, "*/") : NULL;
        if (close)
            text = close + 2;
        else if (sl_skip_prefix(text, "//"))
            text += strcspn(text, "\n");
        else if (isspace((unsigned char)*text))
            text++;
        else
            return text;
    }
}

static bool in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || (c & 0x80);
}

static size_t symbol_length(const char *text)
{
    static const char *const pairs[] = {"==", "!=", "<=", ">=", "&&", "||", "**", "??", "?.", ".."};
    for (size_t i = 0; i < SL_COUNT(pairs); i++)
        if (sl_skip_prefix(text, pairs[i]))
            return 2;
    return strchr("+-*/%^<>!?:;,.|=()[]{}", *text) ? 1 : 0;
}

static sl_expr_token next_token(sl_work *work, const char **cursor)
{
    const char *c = *cursor;
    if (isdigit((unsigned char)c[*c == '.']))
        return (sl_expr_token){SL_TOKEN_LITERAL, .value = sl_scan_number(work, cursor, false)};
    if (strchr("\"'`", *c))
        return (sl_expr_token){SL_TOKEN_LITERAL, .value = sl_scan_string(work, cursor)};
    if (in_word(*c) || *c == '#') {
        do
            (*cursor)++;
        while (in_word(**cursor));
        return (sl_expr_token){SL_TOKEN_WORD};
    }
    if (!symbol_length(c))
        sl_work_set_error(work, "unexpected character %c", *c);
    *cursor += symbol_length(c);
    return (sl_expr_token){SL_TOKEN_SYMBOL};
}

const sl_expr_token *sl_expr_lex(sl_work *work, const char *text)
{
    SL_LIST(sl_expr_token) tokens = {0};
    const char *cursor = text;
    while (!work->code && *(cursor = skip_blanks(cursor))) {
        const char *start = cursor;
        sl_work_at(work, (size_t)(start - text));
        sl_expr_token token = next_token(work, &cursor);
        token.at = (size_t)(start - text);
        token.text = sl_arena_strndup(work->arena, start, (size_t)(cursor - start));
        *SL_PUSH(work->arena, tokens) = token;
    }
    *SL_PUSH(work->arena, tokens) = (sl_expr_token){SL_TOKEN_END, (size_t)(cursor - text), ""};
    return tokens.items;
}
