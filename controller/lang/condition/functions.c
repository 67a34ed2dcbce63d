#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/condition/tree.h"
#include "lang/literal.h"
#include "lang/print.h"
#include "lang/rune.h"

/* ---- Over the items of a list. args[1] holds the outcome for each. */

static size_t count_true(sl_value outcomes)
{
    size_t count = 0;
    SL_EACH (outcome, *outcomes.list)
        count += outcome->flag;
    return count;
}

static SL_BUILTIN(all)
{
    return SL_BOOL(count_true(args[1]) == args[0].list->count);
}

static SL_BUILTIN(any)
{
    return SL_BOOL(count_true(args[1]) > 0);
}

static SL_BUILTIN(none)
{
    return SL_BOOL(count_true(args[1]) == 0);
}

static SL_BUILTIN(one)
{
    return SL_BOOL(count_true(args[1]) == 1);
}

static SL_BUILTIN(tally)
{
    return SL_INT(count_true(args[1]));
}

static SL_BUILTIN(find)
{
    return count_true(args[1]) ? args[0].list->items[args[1].list->count - 1] : SL_NIL;
}

static SL_BUILTIN(filter)
{
    sl_value kept = sl_list_new(work);
    for (size_t i = 0; i < args[0].list->count; i++)
        if (args[1].list->items[i].flag)
            sl_list_add(work, kept, args[0].list->items[i]);
    return kept;
}

static SL_BUILTIN(map)
{
    return args[1];
}

static bool expect_number(sl_work *work, sl_value value)
{
    if (!sl_type_is_number(value.type))
        sl_work_set_error(work, "%s is not a number", sl_type_name(value.type));
    return !work->code;
}

static SL_BUILTIN(sum)
{
    sl_value total = SL_INT(0);
    SL_EACH (item, *args[1].list)
        if (expect_number(work, *item))
            total = sl_number_add(total, *item);
    return total;
}

/* ---- Over numbers, and lists of them nested to any depth. */

static void gather(sl_work *work, const sl_value *values, size_t count, sl_value numbers)
{
    if (!sl_descend(work))
        return;
    for (size_t i = 0; i < count && !work->code; i++) {
        if (values[i].type == SL_TYPE_LIST)
            gather(work, values[i].list->items, values[i].list->count, numbers);
        else if (expect_number(work, values[i]))
            sl_list_add(work, numbers, values[i]);
    }
    sl_ascend(work);
}

static sl_values numbers_in(sl_work *work, const sl_value *args, size_t count)
{
    sl_value numbers = sl_list_new(work);
    gather(work, args, count, numbers);
    return *numbers.list;
}

static sl_value extreme(sl_values numbers, bool greatest)
{
    sl_value best = numbers.count ? numbers.items[0] : SL_NIL;
    SL_EACH (number, numbers)
        if (greatest ? sl_number_less(best, *number) : sl_number_less(*number, best))
            best = *number;
    return best;
}

static SL_BUILTIN(min)
{
    return extreme(numbers_in(work, args, count), false);
}

static SL_BUILTIN(max)
{
    return extreme(numbers_in(work, args, count), true);
}

static SL_BUILTIN(mean)
{
    sl_values numbers = numbers_in(work, args, count);
    double total = 0;
    SL_EACH (number, numbers)
        total += sl_value_real(*number);
    return SL_FLOAT(numbers.count ? total / (double)numbers.count : 0);
}

/* NaN sorts first, as in Go. */
static int ascending(const void *left, const void *right)
{
    double a = sl_value_real(*(const sl_value *)left), b = sl_value_real(*(const sl_value *)right);
    return isnan(a) || isnan(b) ? !isnan(a) - !isnan(b) : (a > b) - (a < b);
}

static SL_BUILTIN(median)
{
    sl_values numbers = numbers_in(work, args, count);
    if (!numbers.count)
        return SL_FLOAT(0);
    qsort(numbers.items, numbers.count, sizeof(sl_value), ascending);
    const sl_value *middle = &numbers.items[numbers.count / 2];
    return SL_FLOAT(numbers.count % 2 ? sl_value_real(*middle)
                                      : (sl_value_real(middle[-1]) + sl_value_real(*middle)) / 2);
}

/* ---- On one number. */

static SL_BUILTIN(absolute)
{
    if (args[0].type == SL_TYPE_FLOAT)
        return SL_FLOAT(args[0].real < 0 ? -args[0].real : args[0].real);
    return args[0].integer < 0 ? SL_INT(0 - (uint64_t)args[0].integer) : args[0];
}

static SL_BUILTIN(round_up)
{
    return SL_FLOAT(ceil(sl_value_real(args[0])));
}

static SL_BUILTIN(round_down)
{
    return SL_FLOAT(floor(sl_value_real(args[0])));
}

static SL_BUILTIN(round_nearest)
{
    return SL_FLOAT(round(sl_value_real(args[0])));
}

static SL_BUILTIN(is_nan)
{
    return SL_BOOL(isnan(sl_value_real(args[0])));
}

static SL_BUILTIN(is_inf)
{
    return SL_BOOL(isinf(sl_value_real(args[0])));
}

/* ---- Conversions. */

static SL_BUILTIN(to_int)
{
    int64_t integer = 0;
    if (args[0].type != SL_TYPE_STRING)
        return expect_number(work, args[0]) ? SL_INT(sl_value_integer(args[0])) : SL_NIL;
    if (!sl_parse_int(args[0].text, &integer))
        return sl_work_set_error(work, "the string is not a whole number");
    return SL_INT(integer);
}

static SL_BUILTIN(to_float)
{
    double real = 0;
    if (args[0].type != SL_TYPE_STRING)
        return expect_number(work, args[0]) ? SL_FLOAT(sl_value_real(args[0])) : SL_NIL;
    if (!sl_parse_float(args[0].text, &real))
        return sl_work_set_error(work, "the string is not a number");
    return SL_FLOAT(real);
}

static SL_BUILTIN(to_string)
{
    return SL_STRING(sl_value_text(work, args[0]));
}

static SL_BUILTIN(from_json)
{
    json_t *json = NULL;
    size_t length = strlen(args[0].text);
    if (sl_spend(work, length) && sl_json_parse(args[0].text, length, &json, NULL) < 0)
        return sl_work_set_error(work, "the string is not JSON");
    return sl_value_from_json(work->arena, sl_arena_json(work->arena, json));
}

/* ---- The rest. */

static SL_BUILTIN(length)
{
    switch (args[0].type) {
    case SL_TYPE_STRING:
        return SL_INT(sl_rune_count(args[0].text));
    case SL_TYPE_LIST:
        return SL_INT(args[0].list->count);
    case SL_TYPE_MAP:
        return SL_INT(args[0].map->count);
    default:
        return sl_work_set_error(work, "%s has no length", sl_type_name(args[0].type));
    }
}

static SL_BUILTIN(is_nil)
{
    return SL_BOOL(args[0].type == SL_TYPE_NIL);
}

static SL_BUILTIN(or_default)
{
    return args[args[0].type == SL_TYPE_NIL];
}

static SL_BUILTIN(has_prefix)
{
    return SL_BOOL(sl_skip_prefix(args[0].text, args[1].text) != NULL);
}

static SL_BUILTIN(has_suffix)
{
    return SL_BOOL(sl_ends_with(args[0].text, args[1].text));
}

static SL_BUILTIN(split)
{
    return sl_string_split(work, args[0].text, args[1].text, -1);
}

static const sl_expr_function functions[] = {
    {{"all", "la", all}, SL_TYPE_BOOL, SL_EACH_UNTIL_FALSE},
    {{"any", "la", any}, SL_TYPE_BOOL, SL_EACH_UNTIL_TRUE},
    {{"none", "la", none}, SL_TYPE_BOOL, SL_EACH_UNTIL_TRUE},
    {{"one", "la", one}, SL_TYPE_BOOL, SL_EACH_TEST},
    {{"count", "la?", tally}, SL_TYPE_INT, SL_EACH_TEST},
    {{"find", "la", find}, SL_TYPE_ANY, SL_EACH_UNTIL_TRUE},
    {{"filter", "la", filter}, SL_TYPE_LIST, SL_EACH_TEST},
    {{"map", "la", map}, SL_TYPE_LIST, SL_EACH_MAP},
    {{"sum", "la?", sum}, SL_TYPE_ANY, SL_EACH_MAP},
    {{"min", "aa*", min}, SL_TYPE_ANY},
    {{"max", "aa*", max}, SL_TYPE_ANY},
    {{"mean", "aa*", mean}, SL_TYPE_ANY},
    {{"median", "aa*", median}, SL_TYPE_ANY},
    {{"abs", "n", absolute}, SL_TYPE_ANY},
    {{"ceil", "n", round_up}, SL_TYPE_FLOAT},
    {{"floor", "n", round_down}, SL_TYPE_FLOAT},
    {{"round", "n", round_nearest}, SL_TYPE_FLOAT},
    {{"isNaN", "n", is_nan}, SL_TYPE_BOOL},
    {{"isInf", "n", is_inf}, SL_TYPE_BOOL},
    {{"int", "a", to_int}, SL_TYPE_INT},
    {{"asInt", "a", to_int}, SL_TYPE_INT},
    {{"float", "a", to_float}, SL_TYPE_FLOAT},
    {{"asFloat", "a", to_float}, SL_TYPE_FLOAT},
    {{"string", "a", to_string}, SL_TYPE_STRING},
    {{"fromJSON", "s", from_json}, SL_TYPE_ANY},
    {{"len", "a", length}, SL_TYPE_INT},
    {{"first", "l", sl_builtin_first}, SL_TYPE_ANY},
    {{"last", "l", sl_builtin_last}, SL_TYPE_ANY},
    {{"isNil", "a", is_nil}, SL_TYPE_BOOL},
    {{"default", "aa", or_default}, SL_TYPE_ANY},
    {{"lower", "s", sl_builtin_lower}, SL_TYPE_STRING},
    {{"upper", "s", sl_builtin_upper}, SL_TYPE_STRING},
    {{"trim", "s", sl_builtin_trim}, SL_TYPE_STRING},
    {{"hasPrefix", "ss", has_prefix}, SL_TYPE_BOOL},
    {{"hasSuffix", "ss", has_suffix}, SL_TYPE_BOOL},
    {{"split", "ss", split}, SL_TYPE_LIST},
};

const sl_expr_function *sl_expr_function_find(const char *name)
{
    for (size_t i = 0; i < SL_COUNT(functions); i++)
        if (strcmp(functions[i].builtin.name, name) == 0)
            return &functions[i];
    return NULL;
}
