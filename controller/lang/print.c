#include "lang/print.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Finding a float's shortest form takes about as long as this many other steps. */
#define FLOAT_STEPS 10

static void print_decimal(sl_buf *out, const char *scientific, long exponent)
{
    if (*scientific == '-')
        sl_buf_putc(out, *scientific++);
    if (exponent < 0)
        sl_buf_printf(out, "0.%.*s", (int)-exponent - 1, "000000");

    long place = 0;
    for (const char *digit = scientific; *digit != 'e'; digit++) {
        if (*digit == '.')
            continue;
        if (exponent >= 0 && place == exponent + 1)
            sl_buf_putc(out, '.');
        sl_buf_putc(out, *digit);
        place++;
    }
    for (; place <= exponent; place++)
        sl_buf_putc(out, '0');
}

void sl_print_float(sl_buf *out, double number, sl_float_style style)
{
    if (!isfinite(number)) {
        sl_buf_puts(out, isnan(number) ? "NaN" : number > 0 ? "+Inf" : "-Inf");
        return;
    }

    char text[32];
    for (int decimals = 0; decimals < DBL_DECIMAL_DIG; decimals++) {
        snprintf(text, sizeof text, "%.*e", decimals, number);
        if (strtod(text, NULL) == number)
            break;
    }
    char *e = strchr(text, 'e');
    long exponent = strtol(e + 1, NULL, 10);
    if (style == SL_FLOAT_GO ? exponent >= -4 && exponent < 6 : exponent >= -6 && exponent < 21)
        print_decimal(out, text, exponent);
    else if (style == SL_FLOAT_GO)
        sl_buf_puts(out, text);
    else
        sl_buf_printf(out, "%.*se%+ld", (int)(e - text), text, exponent);
}

static void print_list(sl_work *work, sl_buf *out, const sl_values *list)
{
    sl_buf_putc(out, '[');
    for (size_t i = 0; i < list->count && !work->code; i++) {
        sl_buf_puts(out, i ? " " : "");
        sl_print(work, out, list->items[i]);
    }
    sl_buf_putc(out, ']');
}

static void print_map(sl_work *work, sl_buf *out, const sl_members *map)
{
    sl_buf_puts(out, "map[");
    for (size_t i = 0; i < map->count && !work->code; i++) {
        sl_buf_printf(out, "%s%s:", i ? " " : "", map->items[i].key);
        sl_print(work, out, map->items[i].value);
    }
    sl_buf_putc(out, ']');
}

void sl_print(sl_work *work, sl_buf *out, sl_value value)
{
    if (!sl_descend(work))
        return;
    switch (value.type) {
    case SL_TYPE_BOOL:
        sl_buf_puts(out, value.flag ? "true" : "false");
        break;
    case SL_TYPE_INT:
        sl_buf_printf(out, "%" PRId64, value.integer);
        break;
    case SL_TYPE_FLOAT:
        sl_spend(work, FLOAT_STEPS);
        sl_print_float(out, value.real, SL_FLOAT_GO);
        break;
    case SL_TYPE_STRING:
        sl_buf_puts(out, value.text);
        break;
    case SL_TYPE_LIST:
        print_list(work, out, value.list);
        break;
    case SL_TYPE_MAP:
        print_map(work, out, value.map);
        break;
    default:
        sl_buf_puts(out, "<nil>");
    }
    sl_work_fits(work, out->length);
    sl_ascend(work);
}

const char *sl_value_text(sl_work *work, sl_value value)
{
    if (value.type == SL_TYPE_STRING)
        return value.text;
    sl_buf out = {0};
    sl_print(work, &out, value);
    return sl_string_take(work, &out).text;
}
