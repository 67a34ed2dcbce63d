/* tree.h: a parsed Go template. Parsing and executing report errors through their sl_work. */
#pragma once

#include "lang/builtin.h"
#include "lang/template.h"

/* An operand, such as .a.b, $x.a, "text", upper or (list 1 2). */
typedef struct sl_term {
    enum {
        SL_TERM_DOT,
        SL_TERM_LITERAL,
        SL_TERM_VARIABLE,
        SL_TERM_FUNCTION,
        SL_TERM_PIPELINE,
    } kind;
    size_t at;
    union {
        sl_value value;
        const char *variable;
        const sl_builtin *function;
        const struct sl_pipeline *pipeline;
    };
    sl_strings fields;
} sl_term;

/* One stage of a pipeline: a function and its arguments, or a lone operand. */
typedef SL_LIST(sl_term) sl_stage;

typedef struct sl_pipeline {
    sl_strings variables; /* that it declares, or with `assigns` sets */
    bool assigns;
    SL_LIST(sl_stage) stages;
} sl_pipeline;

typedef SL_LIST(struct sl_action) sl_actions;

typedef struct sl_action {
    enum {
        SL_ACTION_TEXT,
        SL_ACTION_PRINT,
        SL_ACTION_IF,
        SL_ACTION_WITH,
        SL_ACTION_RANGE,
        SL_ACTION_TEMPLATE,
        SL_ACTION_BREAK,
        SL_ACTION_CONTINUE,
    } kind;
    size_t at;
    const char *text;            /* the text, or the name of the template */
    const sl_pipeline *pipeline; /* a template may have none */
    sl_actions body, otherwise;
} sl_action;

typedef struct sl_definition {
    const char *name;
    sl_actions body;
} sl_definition;

typedef struct sl_template {
    sl_actions body;
    SL_LIST(sl_definition) definitions;
} sl_template;

sl_template sl_template_parse(sl_work *work, const char *text);
/* NULL if there is none of that name. */
sl_definition *sl_template_definition(sl_work *work, const sl_template *template, const char *name);

void sl_template_execute(sl_work *work, const sl_template *template, sl_value data,
                         sl_template_options options, sl_buf *out);
