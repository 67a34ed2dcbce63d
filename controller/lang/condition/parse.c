/* Precedence climbing, with expr-lang's precedences. */
#include "base/text.h"
#include "lang/condition/lex.h"
#include "lang/condition/tree.h"

enum precedence {
    LOWEST,
    OR,
    AND,
    COMPARISON,
    RANGE,
    SUM,
    NOT,
    PRODUCT,
    SIGN,
    POWER,
    COALESCE,
};

static const struct infix {
    const char *text;
    sl_operator op;
    enum precedence precedence;
} infixes[] = {
    {"or", SL_OP_OR, OR},
    {"||", SL_OP_OR, OR},
    {"and", SL_OP_AND, AND},
    {"&&", SL_OP_AND, AND},
    {"==", SL_OP_EQUAL, COMPARISON},
    {"!=", SL_OP_NOT_EQUAL, COMPARISON},
    {"<", SL_OP_LESS, COMPARISON},
    {"<=", SL_OP_LESS_OR_EQUAL, COMPARISON},
    {">", SL_OP_GREATER, COMPARISON},
    {">=", SL_OP_GREATER_OR_EQUAL, COMPARISON},
    {"in", SL_OP_IN, COMPARISON},
    {"matches", SL_OP_MATCHES, COMPARISON},
    {"contains", SL_OP_CONTAINS, COMPARISON},
    {"startsWith", SL_OP_STARTS_WITH, COMPARISON},
    {"endsWith", SL_OP_ENDS_WITH, COMPARISON},
    {"..", SL_OP_RANGE, RANGE},
    {"+", SL_OP_ADD, SUM},
    {"-", SL_OP_SUBTRACT, SUM},
    {"*", SL_OP_MULTIPLY, PRODUCT},
    {"/", SL_OP_DIVIDE, PRODUCT},
    {"%", SL_OP_REMAINDER, PRODUCT},
    {"**", SL_OP_POWER, POWER},
    {"^", SL_OP_POWER, POWER},
    {"??", SL_OP_COALESCE, COALESCE},
};

typedef struct parser {
    sl_work *work;
    const sl_expr_token *token;
} parser;

static const sl_expr *parse_expression(parser *p, enum precedence least);

static bool sees(const parser *p, const char *text)
{
    return !p->work->code && sl_equal(p->token->text, text);
}

static const sl_expr_token *take(parser *p)
{
    return p->token->kind == SL_TOKEN_END ? p->token : p->token++;
}

static bool accept(parser *p, const char *text)
{
    return sees(p, text) && take(p);
}

static void expected(parser *p, const char *what)
{
    sl_work_at(p->work, p->token->at);
    if (p->token->kind == SL_TOKEN_END)
        sl_work_set_error(p->work, "expected %s, but the condition ends", what);
    else
        sl_work_set_error(p->work, "expected %s, not %.40s", what, p->token->text);
}

static void expect(parser *p, const char *text)
{
    if (!accept(p, text))
        expected(p, text);
}

static const sl_expr_token *expect_name(parser *p)
{
    if (p->token->kind != SL_TOKEN_WORD || *p->token->text == '#')
        expected(p, "a name");
    return take(p);
}

static sl_expr *add(parser *p, sl_expr *expr, const sl_expr *part)
{
    *SL_PUSH(p->work->arena, expr->parts) = part;
    return expr;
}

/* first may be NULL. */
static sl_expr *node(parser *p, sl_expr_kind kind, const sl_expr_token *token, const sl_expr *first)
{
    sl_expr *expr = SL_NEW(p->work->arena, sl_expr, 1);
    *expr = (sl_expr){kind, token->at, token->text};
    return first ? add(p, expr, first) : expr;
}

static sl_expr *literal(parser *p, const sl_expr_token *token, sl_value value)
{
    sl_expr *expr = node(p, SL_EXPR_LITERAL, token, NULL);
    expr->value = value;
    return expr;
}

/* After an item of a sequence: whether another follows. A trailing comma is allowed. */
static bool another(parser *p, const char *closer)
{
    if (accept(p, ","))
        return !accept(p, closer);
    expect(p, closer);
    return false;
}

static const sl_expr *parse_call(parser *p, const sl_expr_token *name, const sl_expr *piped)
{
    const sl_expr_function *function = sl_expr_function_find(name->text);
    sl_expr *call = node(p, SL_EXPR_CALL, name, piped);
    expect(p, "(");
    for (bool more = !accept(p, ")"); more; more = another(p, ")")) {
        bool braced = function && function->each && call->parts.count == 1 && accept(p, "{");
        add(p, call, parse_expression(p, LOWEST));
        if (braced)
            expect(p, "}");
    }
    return call;
}

static const sl_expr *parse_list(parser *p)
{
    sl_expr *list = node(p, SL_EXPR_LIST, take(p), NULL);
    for (bool more = !accept(p, "]"); more; more = another(p, "]"))
        add(p, list, parse_expression(p, LOWEST));
    return list;
}

static const sl_expr *parse_map(parser *p)
{
    sl_expr *map = node(p, SL_EXPR_MAP, take(p), NULL);
    for (bool more = !accept(p, "}"); more; more = another(p, "}")) {
        bool quoted = p->token->value.type == SL_TYPE_STRING;
        const sl_expr_token *key = quoted ? take(p) : expect_name(p);
        add(p, map, literal(p, key, quoted ? key->value : SL_STRING(key->text)));
        expect(p, ":");
        add(p, map, parse_expression(p, LOWEST));
    }
    return map;
}

static const sl_expr *parse_word(parser *p)
{
    const sl_expr_token *word = take(p);
    if (sl_equal(word->text, "nil"))
        return literal(p, word, SL_NIL);
    if (sl_one_of(word->text, SL_STRINGS("true", "false")))
        return literal(p, word, SL_BOOL(*word->text == 't'));
    return sees(p, "(") ? parse_call(p, word, NULL) : node(p, SL_EXPR_VARIABLE, word, NULL);
}

static const sl_expr *parse_operand(parser *p)
{
    const sl_expr_token *token = p->token;
    if (token->kind == SL_TOKEN_WORD)
        return parse_word(p);
    if (sees(p, "["))
        return parse_list(p);
    if (sees(p, "{"))
        return parse_map(p);
    if (sees(p, ".")) /* .name is short for #.name */
        return node(p, SL_EXPR_VARIABLE, &(sl_expr_token){.at = token->at, .text = "#"}, NULL);
    if (accept(p, "(")) {
        const sl_expr *inner = parse_expression(p, LOWEST);
        expect(p, ")");
        return inner;
    }
    if (token->kind != SL_TOKEN_LITERAL)
        expected(p, "a value");
    return literal(p, take(p), token->value);
}

/* [index] or [from:to] */
static sl_expr *parse_subscript(parser *p, const sl_expr *container)
{
    const sl_expr_token *open = take(p);
    sl_expr *expr = node(p, SL_EXPR_MEMBER, open, container);
    add(p, expr, sees(p, ":") ? literal(p, open, SL_INT(0)) : parse_expression(p, LOWEST));
    if (accept(p, ":")) {
        expr->kind = SL_EXPR_SLICE;
        add(p, expr,
            sees(p, "]") ? literal(p, open, SL_INT(INT64_MAX)) : parse_expression(p, LOWEST));
    }
    expect(p, "]");
    return expr;
}

static sl_expr *parse_member(parser *p, const sl_expr *container)
{
    const sl_expr_token *name = expect_name(p);
    if (sees(p, "(")) {
        sl_work_at(p->work, name->at);
        sl_work_set_error(p->work, "methods such as %.40s() are not supported", name->text);
    }
    return add(p, node(p, SL_EXPR_MEMBER, name, container),
               literal(p, name, SL_STRING(name->text)));
}

static const sl_expr *parse_unary(parser *p)
{
    const sl_expr_token *token = p->token;
    if (accept(p, "not") || accept(p, "!"))
        return node(p, SL_EXPR_NOT, token, parse_expression(p, NOT));
    if (accept(p, "-") || accept(p, "+"))
        return node(p, SL_EXPR_SIGN, token, parse_expression(p, SIGN));

    const sl_expr *expr = parse_operand(p);
    for (;;) {
        bool optional = accept(p, "?.");
        if (!optional && !sees(p, "[") && !sees(p, "."))
            return expr;
        bool named = optional ? !sees(p, "[") : accept(p, ".");
        sl_expr *outer = named ? parse_member(p, expr) : parse_subscript(p, expr);
        outer->optional = optional;
        expr = outer;
    }
}

static const struct infix *infix_of(const sl_expr_token *token)
{
    for (size_t i = 0; i < SL_COUNT(infixes); i++)
        if (sl_equal(token->text, infixes[i].text))
            return &infixes[i];
    return NULL;
}

static bool is_ordering(const struct infix *infix)
{
    return infix && infix->op >= SL_OP_LESS && infix->op <= SL_OP_GREATER_OR_EQUAL;
}

static const sl_expr *parse_right(parser *p, const sl_expr *left, const struct infix *infix)
{
    sl_expr *expr = node(p, SL_EXPR_BINARY, take(p), left);
    expr->op = infix->op;
    return add(p, expr, parse_expression(p, infix->precedence + (infix->op != SL_OP_POWER)));
}

/* a < b < c means a < b && b < c. */
static const sl_expr *parse_infix(parser *p, const sl_expr *left, const struct infix *infix)
{
    const sl_expr *last = parse_right(p, left, infix), *all = last;
    while (!p->work->code && is_ordering(infix) && is_ordering(infix_of(p->token))) {
        sl_expr *both = node(p, SL_EXPR_BINARY, p->token, all);
        both->op = SL_OP_AND;
        last = parse_right(p, last->parts.items[1], infix_of(p->token));
        all = add(p, both, last);
    }
    return all;
}

static const sl_expr *parse_binary(parser *p, enum precedence least)
{
    const sl_expr *expr = parse_unary(p);
    for (bool coalesced = false; !p->work->code;) {
        if (least == LOWEST && accept(p, "|")) {
            expr = parse_call(p, expect_name(p), expr);
            coalesced = false;
            continue;
        }

        const sl_expr_token *first = p->token;
        bool negated = sees(p, "not");
        const struct infix *infix = infix_of(first + negated);
        if (!infix || infix->precedence < least ||
            (negated && (infix->op < SL_OP_IN || infix->op > SL_OP_ENDS_WITH)))
            break;
        if (coalesced && infix->op != SL_OP_COALESCE) {
            sl_work_at(p->work, p->token->at);
            sl_work_set_error(p->work, "put parentheses around ?? or %s", infix->text);
        }
        coalesced = infix->op == SL_OP_COALESCE;
        accept(p, "not");
        expr = parse_infix(p, expr, infix);
        if (negated)
            expr = node(p, SL_EXPR_NOT, first, expr);
    }
    return expr;
}

/* test ? then : else, or test ?: else */
static const sl_expr *parse_choice(parser *p, const sl_expr *test)
{
    sl_expr *choice = node(p, SL_EXPR_CHOICE, take(p), test);
    add(p, choice, sees(p, ":") ? test : parse_expression(p, LOWEST));
    expect(p, ":");
    return add(p, choice, parse_expression(p, LOWEST));
}

static const sl_expr *parse_let(parser *p)
{
    sl_expr *let = node(p, SL_EXPR_LET, expect_name(p), NULL);
    expect(p, "=");
    add(p, let, parse_expression(p, LOWEST));
    expect(p, ";");
    return add(p, let, parse_expression(p, LOWEST));
}

static const sl_expr *parse_expression(parser *p, enum precedence least)
{
    sl_work_at(p->work, p->token->at);
    if (!sl_descend(p->work))
        return literal(p, p->token, SL_NIL);
    const sl_expr *expr =
        least == LOWEST && accept(p, "let") ? parse_let(p) : parse_binary(p, least);
    if (least == LOWEST && sees(p, "?"))
        expr = parse_choice(p, expr);
    sl_ascend(p->work);
    return expr;
}

const sl_expr *sl_expr_parse(sl_work *work, const char *text)
{
    parser p = {work, sl_expr_lex(work, text)};
    const sl_expr *expr = parse_expression(&p, LOWEST);
    if (p.token->kind != SL_TOKEN_END)
        expected(&p, "an operator");
    return expr;
}
