#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "lang/condition/gaps.h"
#include "lang/condition/tree.h"

typedef struct scope {
    const char *name;
    sl_value value;
    const struct scope *outer;
} scope;

static sl_value evaluate(sl_work *work, const sl_expr *expr, const scope *names);

/* Leaves the work pointing at `expr` itself, for the errors that follow. */
static sl_value part(sl_work *work, const sl_expr *expr, size_t index, const scope *names)
{
    sl_value value = evaluate(work, expr->parts.items[index], names);
    sl_work_at(work, expr->at);
    sl_gaps_note_read(work->gaps, value);
    return value;
}

static bool truth(sl_work *work, sl_value value)
{
    if (value.type != SL_TYPE_BOOL)
        sl_work_set_error(work, "expected true or false, not %s", sl_type_name(value.type));
    return value.type == SL_TYPE_BOOL && value.flag;
}

/* Numbers from JSON are floats, and serve as indexes all the same. */
static int64_t index_of(sl_work *work, sl_value value)
{
    if (sl_type_is_number(value.type))
        return sl_value_integer(value);
    sl_work_set_error(work, "an index must be a number, not %s", sl_type_name(value.type));
    return 0;
}

static sl_value variable(const scope *names, const char *name)
{
    while (names && strcmp(names->name, name) != 0)
        names = names->outer;
    return names ? names->value : SL_NIL;
}

static sl_value list_of_parts(sl_work *work, const sl_expr *expr, const scope *names)
{
    sl_value list = sl_list_new(work);
    for (size_t i = 0; i < expr->parts.count; i++)
        sl_list_add(work, list, part(work, expr, i, names));
    return list;
}

static sl_value map_of_parts(sl_work *work, const sl_expr *expr, const scope *names)
{
    sl_value map = sl_members_new(work);
    /* Of two equal keys the first wins, as in expr-lang. */
    for (size_t i = expr->parts.count; i > 0; i -= 2)
        sl_members_put(work, map, expr->parts.items[i - 2]->value.text,
                       part(work, expr, i - 1, names));
    return map;
}

static sl_value signed_number(sl_work *work, const sl_expr *expr, sl_value value)
{
    if (!sl_type_is_number(value.type))
        return sl_work_set_error(work, "cannot apply %s to %s", expr->name,
                                 sl_type_name(value.type));
    if (*expr->name == '+')
        return value;
    return value.type == SL_TYPE_INT ? SL_INT(0 - (uint64_t)value.integer) : SL_FLOAT(-value.real);
}

static bool is_nil_literal(const sl_expr *expr)
{
    return expr->kind == SL_EXPR_LITERAL && expr->value.type == SL_TYPE_NIL;
}

static sl_value binary(sl_work *work, const sl_expr *expr, const scope *names)
{
    sl_value left = part(work, expr, 0, names);
    if (expr->op == SL_OP_COALESCE) {
        sl_gaps_note_nil_test(work->gaps, left);
        return left.type != SL_TYPE_NIL ? left : part(work, expr, 1, names);
    }
    if (expr->op == SL_OP_OR || expr->op == SL_OP_AND)
        return truth(work, left) == (expr->op == SL_OP_OR) ? left : part(work, expr, 1, names);
    sl_value right = part(work, expr, 1, names);
    if (is_nil_literal(expr->parts.items[0]))
        sl_gaps_note_nil_test(work->gaps, right);
    if (is_nil_literal(expr->parts.items[1]))
        sl_gaps_note_nil_test(work->gaps, left);
    return sl_operator_apply(work, expr, left, right);
}

static sl_value fetch(sl_work *work, sl_value container, sl_value key)
{
    if (container.type == SL_TYPE_MAP && key.type == SL_TYPE_STRING) {
        const sl_value *found = sl_members_get(container, key.text);
        return found ? *found : SL_NIL;
    }
    if (container.type != SL_TYPE_LIST)
        return sl_work_set_error(work, "cannot read %.40s of %s",
                                 key.type == SL_TYPE_STRING ? key.text : "an item",
                                 sl_type_name(container.type));

    int64_t index = index_of(work, key), count = (int64_t)container.list->count;
    if (index >= count || index < -count)
        return sl_work_set_error(work, "there is no item %" PRId64 " in a list of %" PRId64, index,
                                 count);
    return container.list->items[index < 0 ? index + count : index];
}

/* In a?.b.c, a nil `a` cuts the whole chain short. */
static sl_value member(sl_work *work, const sl_expr *expr, const scope *names, bool *cut)
{
    const sl_expr *inner = expr->parts.items[0];
    sl_value container = inner->kind == SL_EXPR_MEMBER ? member(work, inner, names, cut)
                                                       : evaluate(work, inner, names);
    *cut = *cut || (expr->optional && container.type == SL_TYPE_NIL);
    return *cut ? SL_NIL : fetch(work, container, part(work, expr, 1, names));
}

static size_t clamp(int64_t index, size_t length)
{
    if (index < 0)
        index += (int64_t)length;
    return index < 0 ? 0 : SL_MIN((size_t)index, length);
}

static sl_value slice(sl_work *work, const sl_expr *expr, const scope *names)
{
    sl_value whole = part(work, expr, 0, names);
    int64_t first = index_of(work, part(work, expr, 1, names));
    int64_t last = index_of(work, part(work, expr, 2, names));
    if (whole.type != SL_TYPE_LIST && whole.type != SL_TYPE_STRING)
        return sl_work_set_error(work, "cannot slice %s", sl_type_name(whole.type));

    size_t length = whole.type == SL_TYPE_LIST ? whole.list->count : strlen(whole.text);
    size_t to = clamp(last, length), from = SL_MIN(clamp(first, length), to);
    if (whole.type == SL_TYPE_LIST)
        return sl_list_slice(work, whole, from, to);
    sl_spend_bytes(work, length);
    return sl_string_copy(work, whole.text + from, to - from);
}

/* Without a second argument, each item is its own outcome. */
static sl_value outcomes(sl_work *work, const sl_expr *call, const sl_expr_function *function,
                         const sl_values *items, const scope *names)
{
    bool is_map = strcmp(call->name, "map") == 0;
    sl_value list = sl_list_new(work);
    for (size_t i = 0; i < items->count && !work->code; i++) {
        scope index = {"#index", SL_INT(i), names};
        scope item = {"#", items->items[i], is_map ? &index : names};
        sl_value outcome = call->parts.count > 1 ? part(work, call, 1, &item) : item.value;
        sl_list_add(work, list, outcome);
        if (function->each != SL_EACH_MAP &&
            function->each == (truth(work, outcome) ? SL_EACH_UNTIL_TRUE : SL_EACH_UNTIL_FALSE))
            break;
    }
    return list;
}

static sl_value call(sl_work *work, const sl_expr *expr, const scope *names)
{
    const sl_expr_function *function = sl_expr_function_find(expr->name);
    if (!function->each) {
        sl_values given = *list_of_parts(work, expr, names).list;
        if (given.count && sl_equal(expr->name, "len"))
            sl_gaps_note_length(work->gaps, given.items[0]);
        if (given.count && sl_one_of(expr->name, SL_STRINGS("default", "isNil")))
            sl_gaps_note_nil_test(work->gaps, given.items[0]);
        return sl_builtin_call(work, &function->builtin, given);
    }

    sl_value args[2] = {part(work, expr, 0, names)};
    if (args[0].type == SL_TYPE_LIST)
        args[1] = outcomes(work, expr, function, args[0].list, names);
    return sl_builtin_call(work, &function->builtin, (sl_values){args, 2});
}

/* The check has bounded the depth of the tree. */
static sl_value evaluate(sl_work *work, const sl_expr *expr, const scope *names)
{
    if (!sl_spend(work, 1))
        return SL_NIL;
    switch (expr->kind) {
    case SL_EXPR_LITERAL:
        return expr->value;
    case SL_EXPR_VARIABLE:
        return variable(names, expr->name);
    case SL_EXPR_LET:
        return part(work, expr, 1, &(scope){expr->name, part(work, expr, 0, names), names});
    case SL_EXPR_LIST:
        return list_of_parts(work, expr, names);
    case SL_EXPR_MAP:
        return map_of_parts(work, expr, names);
    case SL_EXPR_NOT:
        return SL_BOOL(!truth(work, part(work, expr, 0, names)));
    case SL_EXPR_SIGN:
        return signed_number(work, expr, part(work, expr, 0, names));
    case SL_EXPR_BINARY:
        return binary(work, expr, names);
    case SL_EXPR_CHOICE:
        return part(work, expr, truth(work, part(work, expr, 0, names)) ? 1 : 2, names);
    case SL_EXPR_MEMBER:
        return member(work, expr, names, &(bool){false});
    case SL_EXPR_SLICE:
        return slice(work, expr, names);
    default:
        return call(work, expr, names);
    }
}

sl_value sl_expr_evaluate(sl_work *work, const sl_expr *expr, sl_value result)
{
    return evaluate(work, expr, &(scope){"result", result, &(scope){SL_RESULT_ALIAS, result}});
}
