/* Sprig's arithmetic. It takes any value for a number, and 0 for one that it cannot read. Integers
 * wrap, as in Go. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "lang/literal.h"
#include "lang/template/functions.h"

/* An integer as Go source writes it, and perhaps ".0" after it. */
static int64_t read_integer(sl_work *work, const char *text)
{
    const char *start = text + (*text == '-' || *text == '+');
    size_t length = strcspn(start, ".");
    const char *fraction = start + length;
    if (!isdigit((unsigned char)*start) ||
        (*fraction && (!fraction[1] || !sl_has_only(fraction + 1, "0"))))
        return 0;

    const char *digits = sl_string_copy(work, start, length).text;
    sl_work trial = {work->arena};
    sl_value number = sl_scan_number(&trial, &digits, true);
    if (number.type != SL_TYPE_INT || *digits)
        return 0;
    return *text == '-' ? -number.integer : number.integer;
}

int64_t sl_template_integer(sl_work *work, sl_value value)
{
    if (value.type == SL_TYPE_STRING)
        return read_integer(work, value.text);
    if (value.type == SL_TYPE_BOOL)
        return value.flag;
    return sl_type_is_number(value.type) ? sl_value_integer(value) : 0;
}

static double real_of(sl_value value)
{
    double real = value.type == SL_TYPE_BOOL && value.flag;
    if (value.type == SL_TYPE_STRING)
        sl_parse_float(value.text, &real);
    return sl_type_is_number(value.type) ? sl_value_real(value) : real;
}

static SL_BUILTIN(to_int)
{
    return SL_INT(sl_template_integer(work, args[0]));
}

static SL_BUILTIN(to_float)
{
    return SL_FLOAT(real_of(args[0]));
}

static SL_BUILTIN(from_decimal)
{
    int64_t integer = 0;
    return SL_INT(sl_parse_int(args[0].text, &integer) ? integer : 0);
}

static SL_BUILTIN(add)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (uint64_t)sl_template_integer(work, args[i]);
    return SL_INT(sum);
}

static SL_BUILTIN(add_one)
{
    return add(work, (sl_value[]){args[0], SL_INT(1)}, 2);
}

static SL_BUILTIN(subtract)
{
    return SL_INT((uint64_t)sl_template_integer(work, args[0]) -
                  (uint64_t)sl_template_integer(work, args[1]));
}

static SL_BUILTIN(multiply)
{
    uint64_t product = 1;
    for (size_t i = 0; i < count; i++)
        product *= (uint64_t)sl_template_integer(work, args[i]);
    return SL_INT(product);
}

static sl_value divide(sl_work *work, const sl_value *args, bool remainder)
{
    int64_t a = sl_template_integer(work, args[0]), b = sl_template_integer(work, args[1]);
    if (b == 0)
        return sl_work_set_error(work, "division by zero");
    if (b == -1)
        return SL_INT(remainder ? 0 : 0 - (uint64_t)a);
    return SL_INT(remainder ? a % b : a / b);
}

static SL_BUILTIN(quotient)
{
    return divide(work, args, false);
}

static SL_BUILTIN(modulo)
{
    return divide(work, args, true);
}

static sl_value extreme(sl_work *work, const sl_value *args, size_t count, bool greatest)
{
    int64_t best = greatest ? INT64_MIN : INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        int64_t number = sl_template_integer(work, args[i]);
        best = greatest ? SL_MAX(best, number) : SL_MIN(best, number);
    }
    return SL_INT(best);
}

static SL_BUILTIN(max)
{
    return extreme(work, args, count, true);
}

static SL_BUILTIN(min)
{
    return extreme(work, args, count, false);
}

static SL_BUILTIN(round_down)
{
    return SL_FLOAT(floor(real_of(args[0])));
}

static SL_BUILTIN(round_up)
{
    return SL_FLOAT(ceil(real_of(args[0])));
}

/* Sprig rounds a negative number down, whatever its fraction. */
static SL_BUILTIN(round_to)
{
    double scale = pow(10, (double)args[1].integer), scaled = real_of(args[0]) * scale;
    return SL_FLOAT((scaled - trunc(scaled) >= 0.5 ? ceil(scaled) : floor(scaled)) / scale);
}

const sl_builtin sl_template_numbers[] = {
    {"int", "a", to_int},       {"int64", "a", to_int},
    {"float64", "a", to_float}, {"atoi", "s", from_decimal},
    {"add", "a*", add},         {"add1", "a", add_one},
    {"sub", "aa", subtract},    {"mul", "aa*", multiply},
    {"div", "aa", quotient},    {"mod", "aa", modulo},
    {"max", "aa*", max},        {"min", "aa*", min},
    {"floor", "a", round_down}, {"ceil", "a", round_up},
    {"round", "ai", round_to},  {0},
};
