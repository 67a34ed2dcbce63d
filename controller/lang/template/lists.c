/* Sprig's functions on lists. None changes its arguments. */
#include <inttypes.h>

#include "lang/template/functions.h"

static sl_value extended(sl_work *work, sl_value list, const sl_value *items, size_t count)
{
    for (size_t i = 0; i < count && !work->code; i++)
        sl_list_add(work, list, items[i]);
    return list;
}

static SL_BUILTIN(list_of)
{
    return extended(work, sl_list_new(work), args, count);
}

static SL_BUILTIN(concat)
{
    sl_value all = sl_list_new(work);
    for (size_t i = 0; i < count; i++)
        extended(work, all, args[i].list->items, args[i].list->count);
    return all;
}

static SL_BUILTIN(append)
{
    return extended(work, concat(work, args, 1), args + 1, 1);
}

static SL_BUILTIN(prepend)
{
    return extended(work, list_of(work, args + 1, 1), args[0].list->items, args[0].list->count);
}

static SL_BUILTIN(rest)
{
    return sl_list_slice(work, args[0], 1, args[0].list->count);
}

static SL_BUILTIN(initial)
{
    return sl_list_slice(work, args[0], 0, SL_MAX(args[0].list->count, 1) - 1);
}

static SL_BUILTIN(slice)
{
    int64_t length = (int64_t)args[0].list->count;
    if (!length)
        return SL_NIL;
    int64_t from = count > 1 ? sl_template_integer(work, args[1]) : 0;
    int64_t to = count > 2 ? sl_template_integer(work, args[2]) : length;
    if (from < 0 || from > to || to > length)
        return sl_work_set_error(work, "%" PRId64 " to %" PRId64 " is out of range", from, to);
    return sl_list_slice(work, args[0], (size_t)from, (size_t)to);
}

static SL_BUILTIN(reverse)
{
    sl_value reversed = sl_list_new(work);
    for (size_t i = args[0].list->count; i > 0; i--)
        sl_list_add(work, reversed, args[0].list->items[i - 1]);
    return reversed;
}

static bool is_among(sl_work *work, sl_value value, const sl_value *items, size_t count)
{
    bool found = false;
    for (size_t i = 0; i < count && !found && !work->code; i++)
        found = sl_value_equal(work, value, items[i], false);
    return found;
}

static SL_BUILTIN(has)
{
    if (args[1].type == SL_TYPE_LIST)
        return SL_BOOL(is_among(work, args[0], args[1].list->items, args[1].list->count));
    if (args[1].type != SL_TYPE_NIL)
        return sl_work_set_error(work, "cannot search %s", sl_type_name(args[1].type));
    return SL_BOOL(false);
}

static SL_BUILTIN(unique)
{
    sl_value kept = sl_list_new(work);
    SL_EACH (item, *args[0].list)
        if (!is_among(work, *item, kept.list->items, kept.list->count))
            sl_list_add(work, kept, *item);
    return kept;
}

static SL_BUILTIN(without)
{
    sl_value kept = sl_list_new(work);
    SL_EACH (item, *args[0].list)
        if (!is_among(work, *item, args + 1, count - 1))
            sl_list_add(work, kept, *item);
    return kept;
}

static SL_BUILTIN(compact)
{
    sl_value kept = sl_list_new(work);
    SL_EACH (item, *args[0].list)
        if (sl_spend(work, 1) && sl_template_truth(*item))
            sl_list_add(work, kept, *item);
    return kept;
}

static SL_BUILTIN(until_step)
{
    sl_value numbers = sl_list_new(work);
    int64_t stop = args[1].integer, step = args[2].integer;
    for (int64_t i = args[0].integer; step && (step > 0 ? i < stop : i > stop) && !work->code;) {
        sl_list_add(work, numbers, SL_INT(i));
        if (__builtin_add_overflow(i, step, &i))
            break;
    }
    return numbers;
}

static SL_BUILTIN(until)
{
    return until_step(work, (sl_value[]){SL_INT(0), args[0], SL_INT(args[0].integer < 0 ? -1 : 1)},
                      3);
}

const sl_builtin sl_template_lists[] = {
    {"list", "a*", list_of},
    {"tuple", "a*", list_of},
    {"concat", "l*", concat},
    {"append", "la", append},
    {"mustAppend", "la", append},
    {"prepend", "la", prepend},
    {"mustPrepend", "la", prepend},
    {"first", "l", sl_builtin_first},
    {"mustFirst", "l", sl_builtin_first},
    {"last", "l", sl_builtin_last},
    {"mustLast", "l", sl_builtin_last},
    {"rest", "l", rest},
    {"mustRest", "l", rest},
    {"initial", "l", initial},
    {"mustInitial", "l", initial},
    {"slice", "la*", slice},
    {"mustSlice", "la*", slice},
    {"reverse", "l", reverse},
    {"mustReverse", "l", reverse},
    {"has", "aa", has},
    {"mustHas", "aa", has},
    {"uniq", "l", unique},
    {"mustUniq", "l", unique},
    {"without", "la*", without},
    {"mustWithout", "la*", without},
    {"compact", "l", compact},
    {"mustCompact", "l", compact},
    {"until", "i", until},
    {"untilStep", "iii", until_step},
    {0},
};
