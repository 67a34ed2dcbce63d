#include "lang/cron.h"

#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"

static const struct unit {
    const char *name;
    int64_t min, max;
    const char *words; /* of three letters each, from min on */
} units[] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"weekday", 0, 6, "sunmontuewedthufrisat"},
};

static bool parse_value(const struct unit *unit, const char *text, int64_t *ret)
{
    for (size_t i = 0; strlen(text) == 3 && unit->words[3 * i]; i++) {
        if (strncasecmp(text, &unit->words[3 * i], 3) == 0) {
            *ret = unit->min + (int64_t)i;
            return true;
        }
    }
    return sl_parse_int(text, ret) && *ret >= unit->min && *ret <= unit->max;
}

static bool is_any(const char *text)
{
    return sl_one_of(text, SL_STRINGS("*", "?"));
}

/* "*", "5", "1-5", or one of them with "/2". 0 if it is none of these. */
static uint64_t parse_range(const struct unit *unit, char *text)
{
    char *last = strsep(&text, "/");
    const char *first = strsep(&last, "-"), *stride = text;
    int64_t from = unit->min, to = unit->max, step = 1;
    if (stride && (!sl_parse_int(stride, &step) || step < 1 || step > unit->max))
        return 0;
    if (is_any(first) ? last != NULL : !parse_value(unit, first, &from))
        return 0;
    if (last && !parse_value(unit, last, &to))
        return 0;
    if (!is_any(first) && !last && !stride)
        to = from;

    uint64_t bits = 0;
    for (int64_t value = from; value <= to; value += step)
        bits |= UINT64_C(1) << value;
    return bits;
}

int sl_cron_parse(const char *text, sl_cron *ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_strings fields = sl_split(&arena, text, ' ');
    if (fields.count != SL_COUNT(units))
        return sl_error_set(err, -EINVAL,
                            "\"%.64s\" needs five fields: minute, hour, day, month and weekday",
                            text);

    uint64_t sets[SL_COUNT(units)] = {0};
    for (size_t i = 0; i < SL_COUNT(units); i++) {
        char *rest = sl_arena_strdup(&arena, fields.items[i]);
        for (char *range; (range = strsep(&rest, ","));) {
            uint64_t bits = parse_range(&units[i], range);
            if (!bits)
                return sl_error_set(err, -EINVAL, "\"%.64s\" is no %s", fields.items[i],
                                    units[i].name);
            sets[i] |= bits;
        }
    }
    *ret = (sl_cron){sets[0], sets[1],
                     sets[2], sets[3],
                     sets[4], .either_day = !is_any(fields.items[2]) && !is_any(fields.items[4])};
    return 0;
}

static struct tm local_time(const json_t *zone, int64_t ms)
{
    int64_t offset = 0;
    SL_JSON_EACH (change, zone)
        if (json_integer_value(json_array_get(change, 0)) <= ms / SL_SECOND)
            offset = json_integer_value(json_array_get(change, 1));
    time_t seconds = (time_t)(ms / SL_SECOND + offset);
    struct tm local = {0};
    gmtime_r(&seconds, &local);
    return local;
}

static bool has(uint64_t set, int value)
{
    return (set >> value) & 1;
}

static bool has_hour(const sl_cron *cron, const struct tm *local)
{
    bool day = has(cron->days, local->tm_mday), weekday = has(cron->weekdays, local->tm_wday);
    return has(cron->hours, local->tm_hour) && has(cron->months, local->tm_mon + 1) &&
           (cron->either_day ? day || weekday : day && weekday);
}

int64_t sl_cron_next(const sl_cron *cron, const json_t *zone, int64_t after_ms, int64_t until_ms)
{
    for (int64_t at = (after_ms / SL_MINUTE + 1) * SL_MINUTE; at <= until_ms;) {
        struct tm local = local_time(zone, at);
        if (!has_hour(cron, &local))
            at += (60 - local.tm_min) * SL_MINUTE;
        else if (!has(cron->minutes, local.tm_min))
            at += SL_MINUTE;
        else
            return at;
    }
    return 0;
}
