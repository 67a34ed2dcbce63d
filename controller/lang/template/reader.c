#include "lang/template/reader.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "lang/literal.h"
#include "lang/rune.h"
#include "lang/template/functions.h"

static bool is_one_of(char c, const char *choices)
{
    return c && strchr(choices, c);
}

size_t sl_reader_mark(sl_reader *reader)
{
    size_t offset = (size_t)(reader->cursor - reader->source);
    sl_work_at(reader->work, offset);
    return offset;
}

bool sl_reader_at_close(const sl_reader *reader)
{
    const char *c = reader->cursor;
    return sl_skip_prefix(c, "}}") ||
           (is_one_of(*c, SL_TEMPLATE_SPACES) && sl_skip_prefix(c + 1, "-}}"));
}

void sl_reader_skip(sl_reader *reader)
{
    while (is_one_of(*reader->cursor, SL_TEMPLATE_SPACES) && !sl_reader_at_close(reader))
        reader->cursor++;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || (text[length] & 0x80))
        length++;
    return length;
}

static bool accept(sl_reader *reader, const char *symbol)
{
    sl_reader_skip(reader);
    const char *rest = sl_skip_prefix(reader->cursor, symbol);
    if (rest)
        reader->cursor = rest;
    return rest;
}

bool sl_reader_keyword(sl_reader *reader, const char *word)
{
    sl_reader_skip(reader);
    return word_length(reader->cursor) == strlen(word) && accept(reader, word);
}

/* A word, with its $ if it has one. */
static const char *take_name(sl_reader *reader)
{
    const char *start = reader->cursor;
    reader->cursor += *start == '$';
    reader->cursor += word_length(reader->cursor);
    return sl_string_copy(reader->work, start, (size_t)(reader->cursor - start)).text;
}

static void require_declared(sl_reader *reader, const char *name)
{
    const sl_declared *variable = reader->variables;
    while (variable && sl_spend(reader->work, 1) && !sl_equal(variable->name, name))
        variable = variable->earlier;
    if (!variable && !sl_equal(name, "$"))
        sl_work_set_error(reader->work, "undefined variable %.64s", name);
}

/* ---- Operands. */

static sl_value read_number(sl_reader *reader)
{
    bool negative = *reader->cursor == '-';
    reader->cursor += is_one_of(*reader->cursor, "+-");
    sl_value number = sl_scan_number(reader->work, &reader->cursor, true);
    if (!negative)
        return number;
    return number.type == SL_TYPE_INT ? SL_INT(-number.integer) : SL_FLOAT(-number.real);
}

static sl_value read_character(sl_reader *reader)
{
    const char *text = sl_scan_string(reader->work, &reader->cursor).text;
    if (reader->work->code || sl_rune_count(text) != 1)
        return sl_work_set_error(reader->work,
                                 "single quotes hold one character; put text in \" or `");
    return SL_INT(sl_rune_next(&text));
}

static sl_term literal(sl_value value)
{
    return (sl_term){SL_TERM_LITERAL, .value = value};
}

static sl_term read_word(sl_reader *reader)
{
    const char *word = take_name(reader);
    if (*word == '$') {
        require_declared(reader, word);
        return (sl_term){SL_TERM_VARIABLE, .variable = word};
    }
    if (sl_one_of(word, SL_STRINGS("true", "false")))
        return literal(SL_BOOL(*word == 't'));
    if (sl_equal(word, "nil"))
        return literal(SL_NIL);

    const sl_builtin *function = sl_template_function(word);
    if (!function)
        return literal(sl_work_set_error(reader->work, "function \"%.64s\" is not defined", word));
    return (sl_term){SL_TERM_FUNCTION, .function = function};
}

static sl_term read_base(sl_reader *reader)
{
    const char *c = reader->cursor;
    const char *unsigned_part = c + is_one_of(*c, "+-");
    if (isdigit((unsigned char)unsigned_part[*unsigned_part == '.']))
        return literal(read_number(reader));
    if (is_one_of(*c, "\"`"))
        return literal(sl_scan_string(reader->work, &reader->cursor));
    if (*c == '\'')
        return literal(read_character(reader));
    if (*c == '$' || word_length(c))
        return read_word(reader);
    if (*c == '.') {
        reader->cursor += !word_length(c + 1);
        return (sl_term){SL_TERM_DOT};
    }
    if (!accept(reader, "("))
        return literal(sl_work_set_error(reader->work, "unexpected %c", *c));

    const sl_pipeline *inner = sl_reader_pipeline(reader, false);
    if (!accept(reader, ")"))
        sl_work_set_error(reader->work, "a parenthesis is not closed");
    return (sl_term){SL_TERM_PIPELINE, .pipeline = inner};
}

static sl_term read_term(sl_reader *reader)
{
    size_t at = sl_reader_mark(reader);
    sl_term term = read_base(reader);
    term.at = at;
    while (term.kind != SL_TERM_LITERAL && *reader->cursor == '.' &&
           word_length(reader->cursor + 1) && !reader->work->code) {
        reader->cursor++;
        const char *field = take_name(reader);
        *SL_PUSH(reader->work->arena, term.fields) = field;
    }

    char next = *reader->cursor;
    sl_reader_mark(reader);
    if (term.fields.count && is_one_of(next, "-/"))
        sl_work_set_error(reader->work,
                          "a field's name cannot hold %c; write index .map \"the%ckey\"", next,
                          next);
    if (next && !is_one_of(next, SL_TEMPLATE_SPACES "|)") && !sl_reader_at_close(reader))
        sl_work_set_error(reader->work, "unexpected %c", next & 0x80 ? '?' : next);
    return term;
}

/* ---- Pipelines. */

static bool at_end_of_pipeline(sl_reader *reader)
{
    sl_reader_skip(reader);
    return reader->work->code || !*reader->cursor || *reader->cursor == ')' ||
           sl_reader_at_close(reader);
}

static sl_stage read_stage(sl_reader *reader, bool piped)
{
    sl_stage stage = {0};
    do {
        sl_term term = read_term(reader);
        *SL_PUSH(reader->work->arena, stage) = term;
    } while (sl_spend(reader->work, 1) && !at_end_of_pipeline(reader) && !accept(reader, "|"));

    const sl_term *head = stage.items;
    sl_work_at(reader->work, head->at);
    if (piped && !head->fields.count && head->kind <= SL_TERM_LITERAL)
        sl_work_set_error(reader->work, "only a function can follow |");
    return stage;
}

/* $x :=, $x =, or $i, $x :=. If the text is none of these, it is left to be read as an operand. */
static void read_declaration(sl_reader *reader, sl_pipeline *pipeline, bool in_range)
{
    const char *start = reader->cursor;
    sl_strings names = {0};
    do {
        sl_reader_skip(reader);
        if (*reader->cursor != '$')
            break;
        const char *name = take_name(reader);
        *SL_PUSH(reader->work->arena, names) = name;
    } while (in_range && names.count == 1 && accept(reader, ","));

    pipeline->assigns = names.count && accept(reader, "=");
    if (pipeline->assigns || (names.count && accept(reader, ":=")))
        pipeline->variables = names;
    else
        reader->cursor = start;

    SL_EACH (name, pipeline->variables) {
        sl_declared *declared = SL_NEW(reader->work->arena, sl_declared, 1);
        *declared = (sl_declared){*name, reader->variables};
        reader->variables = declared;
    }
}

const sl_pipeline *sl_reader_pipeline(sl_reader *reader, bool in_range)
{
    sl_pipeline *pipeline = SL_NEW(reader->work->arena, sl_pipeline, 1);
    if (!sl_descend(reader->work))
        return pipeline;
    read_declaration(reader, pipeline, in_range);
    while (!at_end_of_pipeline(reader)) {
        sl_stage stage = read_stage(reader, pipeline->stages.count > 0);
        *SL_PUSH(reader->work->arena, pipeline->stages) = stage;
    }
    sl_reader_mark(reader);
    if (!pipeline->stages.count)
        sl_work_set_error(reader->work, "a value is missing");
    sl_ascend(reader->work);
    return pipeline;
}
