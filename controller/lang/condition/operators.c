#include <math.h>
#include <string.h>

#include "base/text.h"
#include "lang/condition/tree.h"

static bool may_be(sl_type type, sl_type wanted)
{
    return type == wanted || type == SL_TYPE_ANY;
}

static bool may_be_number(sl_type type)
{
    return sl_type_is_number(type) || type == SL_TYPE_ANY;
}

static sl_type arithmetic_type(sl_type left, sl_type right)
{
    if (left == SL_TYPE_ANY || right == SL_TYPE_ANY)
        return SL_TYPE_ANY;
    return left == right ? left : SL_TYPE_FLOAT;
}

/* SL_TYPE_NIL for a mismatch. */
static sl_type result_type(sl_operator op, sl_type left, sl_type right)
{
    bool numbers = may_be_number(left) && may_be_number(right);
    bool integers = may_be(left, SL_TYPE_INT) && may_be(right, SL_TYPE_INT);
    bool strings = may_be(left, SL_TYPE_STRING) && may_be(right, SL_TYPE_STRING);
    switch (op) {
    case SL_OP_EQUAL:
    case SL_OP_NOT_EQUAL:
        return SL_TYPE_BOOL;
    case SL_OP_IN:
        return may_be(right, SL_TYPE_LIST) || (right == SL_TYPE_MAP && may_be(left, SL_TYPE_STRING))
                   ? SL_TYPE_BOOL
                   : SL_TYPE_NIL;
    case SL_OP_MATCHES:
    case SL_OP_CONTAINS:
    case SL_OP_STARTS_WITH:
    case SL_OP_ENDS_WITH:
        return strings ? SL_TYPE_BOOL : SL_TYPE_NIL;
    case SL_OP_RANGE:
        return integers ? SL_TYPE_LIST : SL_TYPE_NIL;
    case SL_OP_ADD:
        return numbers || strings ? arithmetic_type(left, right) : SL_TYPE_NIL;
    case SL_OP_SUBTRACT:
    case SL_OP_MULTIPLY:
        return numbers ? arithmetic_type(left, right) : SL_TYPE_NIL;
    case SL_OP_DIVIDE:
    case SL_OP_POWER:
        return numbers ? SL_TYPE_FLOAT : SL_TYPE_NIL;
    case SL_OP_REMAINDER:
        return integers ? SL_TYPE_INT : SL_TYPE_NIL;
    default:
        return numbers || strings ? SL_TYPE_BOOL : SL_TYPE_NIL;
    }
}

sl_type sl_operator_type(sl_work *work, const sl_expr *binary, sl_type left, sl_type right)
{
    sl_type type = result_type(binary->op, left, right);
    if (type == SL_TYPE_NIL)
        sl_work_set_error(work, "cannot apply %s to %s and %s", binary->name, sl_type_name(left),
                          sl_type_name(right));
    return type;
}

static bool both_integers(sl_value a, sl_value b)
{
    return a.type == SL_TYPE_INT && b.type == SL_TYPE_INT;
}

/* Integers wrap, as in Go. */
sl_value sl_number_add(sl_value a, sl_value b)
{
    return both_integers(a, b) ? SL_INT((uint64_t)a.integer + (uint64_t)b.integer)
                               : SL_FLOAT(sl_value_real(a) + sl_value_real(b));
}

bool sl_number_less(sl_value a, sl_value b)
{
    return both_integers(a, b) ? a.integer < b.integer : sl_value_real(a) < sl_value_real(b);
}

static sl_value range(sl_work *work, int64_t first, int64_t last)
{
    sl_value list = sl_list_new(work);
    for (int64_t i = first; i <= last && !work->code; i++) {
        sl_list_add(work, list, SL_INT(i));
        if (i == INT64_MAX)
            break;
    }
    return list;
}

static sl_value on_numbers(sl_work *work, sl_operator op, sl_value a, sl_value b)
{
    double x = sl_value_real(a), y = sl_value_real(b);
    bool integers = both_integers(a, b);
    switch (op) {
    case SL_OP_LESS:
        return SL_BOOL(sl_number_less(a, b));
    case SL_OP_GREATER:
        return SL_BOOL(sl_number_less(b, a));
    case SL_OP_LESS_OR_EQUAL:
        return SL_BOOL(integers ? a.integer <= b.integer : x <= y);
    case SL_OP_GREATER_OR_EQUAL:
        return SL_BOOL(integers ? a.integer >= b.integer : x >= y);
    case SL_OP_ADD:
        return sl_number_add(a, b);
    case SL_OP_SUBTRACT:
        return integers ? SL_INT((uint64_t)a.integer - (uint64_t)b.integer) : SL_FLOAT(x - y);
    case SL_OP_MULTIPLY:
        return integers ? SL_INT((uint64_t)a.integer * (uint64_t)b.integer) : SL_FLOAT(x * y);
    case SL_OP_DIVIDE:
        return SL_FLOAT(x / y);
    case SL_OP_POWER:
        return SL_FLOAT(pow(x, y));
    case SL_OP_RANGE:
        return range(work, a.integer, b.integer);
    default:
        if (b.integer == 0)
            return sl_work_set_error(work, "integer division by zero");
        return SL_INT(b.integer == -1 ? 0 : a.integer % b.integer);
    }
}

static sl_value on_strings(sl_work *work, sl_operator op, const char *a, const char *b)
{
    if (!sl_spend_bytes(work, op == SL_OP_ADD ? strlen(a) + strlen(b) : strlen(a)))
        return SL_NIL;
    switch (op) {
    case SL_OP_LESS:
        return SL_BOOL(strcmp(a, b) < 0);
    case SL_OP_GREATER:
        return SL_BOOL(strcmp(a, b) > 0);
    case SL_OP_LESS_OR_EQUAL:
        return SL_BOOL(strcmp(a, b) <= 0);
    case SL_OP_GREATER_OR_EQUAL:
        return SL_BOOL(strcmp(a, b) >= 0);
    case SL_OP_MATCHES:
        return SL_BOOL(sl_work_search(work, sl_work_regex(work, b), a, 0, NULL));
    case SL_OP_CONTAINS:
        return SL_BOOL(strstr(a, b) != NULL);
    case SL_OP_STARTS_WITH:
        return SL_BOOL(sl_skip_prefix(a, b) != NULL);
    case SL_OP_ENDS_WITH:
        return SL_BOOL(sl_ends_with(a, b));
    default:
        return SL_STRING(sl_arena_format(work->arena, "%s%s", a, b));
    }
}

static bool is_in(sl_work *work, sl_value needle, sl_value container)
{
    if (container.type == SL_TYPE_MAP)
        return sl_members_get(container, needle.text);
    bool found = false;
    for (size_t i = 0; i < container.list->count && !found && !work->code; i++)
        found = sl_value_equal(work, needle, container.list->items[i], true);
    return found;
}

/* A missing member holds nothing and matches nothing. */
static bool searches_nil(sl_operator op, sl_value left, sl_value right)
{
    if (op == SL_OP_IN)
        return right.type == SL_TYPE_NIL || (right.type == SL_TYPE_MAP && left.type == SL_TYPE_NIL);
    return op >= SL_OP_MATCHES && op <= SL_OP_ENDS_WITH &&
           (left.type == SL_TYPE_NIL || right.type == SL_TYPE_NIL);
}

sl_value sl_operator_apply(sl_work *work, const sl_expr *binary, sl_value left, sl_value right)
{
    sl_operator op = binary->op;
    if (searches_nil(op, left, right))
        return SL_BOOL(false);
    sl_operator_type(work, binary, left.type, right.type);
    if (work->code)
        return SL_NIL;

    if (op == SL_OP_EQUAL || op == SL_OP_NOT_EQUAL)
        return SL_BOOL(sl_value_equal(work, left, right, true) == (op == SL_OP_EQUAL));
    if (op == SL_OP_IN)
        return SL_BOOL(is_in(work, left, right));
    if (left.type == SL_TYPE_STRING)
        return on_strings(work, op, left.text, right.text);
    return on_numbers(work, op, left, right);
}
