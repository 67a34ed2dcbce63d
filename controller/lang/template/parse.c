/* The structure of a template: text, comments, and the actions that open and close blocks. */
#include <string.h>

#include "base/text.h"
#include "lang/literal.h"
#include "lang/template/reader.h"

typedef struct parser {
    sl_reader in;
    sl_template template;
    int loops; /* that the cursor is within */
} parser;

/* What ended a list of actions. After ELSE, the rest of that action is still to be read. */
typedef enum ending {
    END_OF_TEXT,
    END,
    ELSE,
} ending;

static ending parse_actions(parser *p, sl_actions *into);

static void close_action(parser *p)
{
    sl_reader *in = &p->in;
    sl_reader_skip(in);
    sl_reader_mark(in);
    if (!sl_reader_at_close(in)) {
        sl_work_set_error(in->work,
                          *in->cursor ? "expected }}" : "an action is not closed with }}");
    } else if (*in->cursor == '}') {
        in->cursor += strlen("}}");
    } else {
        in->cursor += strlen(" -}}");
        in->cursor += strspn(in->cursor, SL_TEMPLATE_SPACES);
    }
}

/* Takes the text up to the next action, and that action's opening. False if there is none. */
static bool open_action(parser *p, sl_actions *into)
{
    sl_reader *in = &p->in;
    const char *text = in->cursor, *open = strstr(text, "{{");
    size_t length = open ? (size_t)(open - text) : strlen(text);
    bool trims = open && open[2] == '-' && strspn(open + 3, SL_TEMPLATE_SPACES);
    sl_action action = {SL_ACTION_TEXT, sl_reader_mark(in)};
    in->cursor = open ? open + strlen(trims ? "{{- " : "{{") : text + length;

    while (trims && length && strchr(SL_TEMPLATE_SPACES, text[length - 1]))
        length--;
    action.text = sl_string_copy(in->work, text, length).text;
    if (length)
        *SL_PUSH(in->work->arena, *into) = action;
    return open && !in->work->code;
}

static void skip_comment(parser *p)
{
    const char *end = strstr(p->in.cursor + 2, "*/");
    if (end)
        p->in.cursor = end + 2;
    if (!end || !sl_reader_at_close(&p->in))
        sl_work_set_error(p->in.work, "a comment must end with */}}");
    close_action(p);
}

static void require_end(parser *p, ending how, size_t opened_at)
{
    if (how == END_OF_TEXT) {
        sl_work_at(p->in.work, opened_at);
        sl_work_set_error(p->in.work, "this block has no {{end}}");
    } else if (how == ELSE) {
        sl_work_set_error(p->in.work, "unexpected {{else}}");
    }
}

static void parse_block(parser *p, sl_action *action);

/* {{else if x}} opens a block that shares the {{end}} of the one around it. */
static void parse_else(parser *p, sl_action *action)
{
    const char *chain = action->kind == SL_ACTION_IF ? "if" : "with";
    if (action->kind != SL_ACTION_RANGE && sl_reader_keyword(&p->in, chain)) {
        sl_action *inner = SL_PUSH(p->in.work->arena, action->otherwise);
        *inner = (sl_action){action->kind, action->at};
        parse_block(p, inner);
        return;
    }
    close_action(p);
    require_end(p, parse_actions(p, &action->otherwise), action->at);
}

static void parse_block(parser *p, sl_action *action)
{
    if (!sl_descend(p->in.work))
        return;
    const sl_declared *outer = p->in.variables;
    bool loops = action->kind == SL_ACTION_RANGE;
    action->pipeline = sl_reader_pipeline(&p->in, loops);
    close_action(p);

    p->loops += loops;
    ending how = parse_actions(p, &action->body);
    p->loops -= loops;
    if (how == ELSE)
        parse_else(p, action);
    else
        require_end(p, how, action->at);
    p->in.variables = outer;
    sl_ascend(p->in.work);
}

/* ---- Named templates. */

static const char *parse_template_name(parser *p)
{
    sl_reader_skip(&p->in);
    if (*p->in.cursor != '"' && *p->in.cursor != '`')
        sl_work_set_error(p->in.work, "expected the name of a template, in quotes");
    return p->in.work->code ? "" : sl_or(sl_scan_string(p->in.work, &p->in.cursor).text, "");
}

sl_definition *sl_template_definition(sl_work *work, const sl_template *template, const char *name)
{
    for (size_t i = 0; i < template->definitions.count && sl_spend(work, 1); i++)
        if (sl_equal(template->definitions.items[i].name, name))
            return &template->definitions.items[i];
    return NULL;
}

static bool is_blank(sl_actions actions)
{
    SL_EACH (action, actions)
        if (action->kind != SL_ACTION_TEXT || !sl_has_only(action->text, SL_TEMPLATE_SPACES))
            return false;
    return true;
}

static void parse_definition(parser *p, const char *name, size_t at)
{
    sl_work *work = p->in.work;
    if (!sl_descend(work))
        return;
    const sl_declared *variables = SL_TAKE(p->in.variables);
    int loops = p->loops;
    p->loops = 0;
    sl_actions body = {0};
    require_end(p, parse_actions(p, &body), at);
    p->in.variables = variables;
    p->loops = loops;
    sl_ascend(work);

    sl_definition *earlier = sl_template_definition(work, &p->template, name);
    if (!earlier)
        *SL_PUSH(work->arena, p->template.definitions) = (sl_definition){name, body};
    else if (is_blank(earlier->body))
        earlier->body = body;
    else if (!is_blank(body))
        sl_work_set_error(work, "template \"%.64s\" is defined twice", name);
}

/* A block is a call of the template that it goes on to define. */
static void parse_call(parser *p, sl_action *action, bool defines)
{
    action->kind = SL_ACTION_TEMPLATE;
    action->text = parse_template_name(p);
    sl_reader_skip(&p->in);
    if (defines || !sl_reader_at_close(&p->in))
        action->pipeline = sl_reader_pipeline(&p->in, false);
    close_action(p);
    if (defines)
        parse_definition(p, action->text, action->at);
}

/* ---- Actions. */

static sl_action parse_action(parser *p)
{
    static const char *const keywords[] = {
        [SL_ACTION_IF] = "if",       [SL_ACTION_WITH] = "with",
        [SL_ACTION_RANGE] = "range", [SL_ACTION_TEMPLATE] = "template",
        [SL_ACTION_BREAK] = "break", [SL_ACTION_CONTINUE] = "continue"};
    sl_action action = {SL_ACTION_PRINT, sl_reader_mark(&p->in)};
    for (size_t i = SL_ACTION_IF; i < SL_COUNT(keywords) && action.kind == SL_ACTION_PRINT; i++)
        if (sl_reader_keyword(&p->in, keywords[i]))
            action.kind = i;

    bool plain = action.kind == SL_ACTION_PRINT;
    if (action.kind == SL_ACTION_TEMPLATE || (plain && sl_reader_keyword(&p->in, "block"))) {
        parse_call(p, &action, plain);
    } else if (plain) {
        action.pipeline = sl_reader_pipeline(&p->in, false);
        close_action(p);
    } else if (action.kind == SL_ACTION_BREAK || action.kind == SL_ACTION_CONTINUE) {
        if (!p->loops)
            sl_work_set_error(p->in.work, "{{%s}} is outside any {{range}}", keywords[action.kind]);
        close_action(p);
    } else {
        parse_block(p, &action);
    }
    return action;
}

static ending parse_actions(parser *p, sl_actions *into)
{
    sl_reader *in = &p->in;
    while (open_action(p, into)) {
        size_t at = sl_reader_mark(in);
        if (sl_skip_prefix(in->cursor, "/*")) {
            skip_comment(p);
        } else if (sl_reader_keyword(in, "else")) {
            return ELSE;
        } else if (sl_reader_keyword(in, "end")) {
            close_action(p);
            sl_work_at(in->work, at);
            return END;
        } else if (sl_reader_keyword(in, "define")) {
            if (in->work->depth > 0)
                sl_work_set_error(in->work, "{{define}} cannot stand inside a block");
            const char *name = parse_template_name(p);
            close_action(p);
            parse_definition(p, name, at);
        } else {
            sl_action action = parse_action(p);
            *SL_PUSH(in->work->arena, *into) = action;
        }
    }
    return END_OF_TEXT;
}

sl_template sl_template_parse(sl_work *work, const char *text)
{
    parser p = {{work, text, text}};
    ending how = parse_actions(&p, &p.template.body);
    if (how != END_OF_TEXT)
        sl_work_set_error(work, "unexpected {{%s}}", how == END ? "end" : "else");
    return p.template;
}
