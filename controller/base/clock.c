#include "base/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

/* Go's own limit: 2^63 nanoseconds. */
#define LONGEST_DURATION_MS 9.2e12

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SL_SECOND + now.tv_nsec / 1000000;
}

int64_t sl_now_ms(void)
{
    return read_clock(CLOCK_REALTIME);
}

/* Unlike CLOCK_MONOTONIC this runs while the machine is suspended, as other machines' clocks do. */
int64_t sl_monotonic_ms(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

sl_time_text sl_time_format(int64_t ms)
{
    sl_time_text out = {0};
    struct tm parts = {0};
    gmtime_r(&(time_t){ms / SL_SECOND}, &parts);
    size_t n = strftime(out.text, sizeof out.text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (ms % SL_SECOND > 0)
        snprintf(out.text + n, sizeof out.text - n, ".%03dZ", (int)(ms % SL_SECOND));
    else
        snprintf(out.text + n, sizeof out.text - n, "Z");
    return out;
}

int64_t sl_time_parse(const char *text)
{
    struct tm parts = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &parts) : NULL;
    if (!rest)
        return 0;

    int64_t ms = 0;
    if (*rest == '.') {
        rest++;
        for (int64_t worth = 100; isdigit((unsigned char)*rest); worth /= 10)
            ms += worth * (*rest++ - '0');
    }
    struct tm zone = {0};
    rest = strptime(rest, "%z", &zone);
    if (!rest || *rest)
        return 0;
    return (timegm(&parts) - zone.tm_gmtoff) * SL_SECOND + ms;
}

sl_time_text sl_duration_format(int64_t ms)
{
    sl_time_text out = {0};
    const char *sign = ms < 0 ? "-" : "";
    ms = imaxabs(ms);
    int minutes = (int)(ms % SL_HOUR / SL_MINUTE);
    double seconds = (double)(ms % SL_MINUTE) / SL_SECOND;

    if (ms >= SL_HOUR)
        snprintf(out.text, sizeof out.text, "%s%" PRId64 "h%dm%gs", sign, ms / SL_HOUR, minutes,
                 seconds);
    else if (ms >= SL_MINUTE)
        snprintf(out.text, sizeof out.text, "%s%dm%gs", sign, minutes, seconds);
    else if (ms >= SL_SECOND || ms == 0)
        snprintf(out.text, sizeof out.text, "%s%gs", sign, seconds);
    else
        snprintf(out.text, sizeof out.text, "%s%dms", sign, (int)ms);
    return out;
}

/* Reads one number and its unit, and returns what follows; NULL if there is none. */
static const char *read_term(const char *text, double *total_ms)
{
    static const struct {
        const char *name;
        double ms;
    } units[] = {{"ns", 1e-6}, {"us", 1e-3}, {"µs", 1e-3}, {"ms", 1},
                 {"s", 1e3},   {"m", 60e3},  {"h", 3600e3}};

    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789."))
        return NULL;
    for (size_t i = 0; i < SL_COUNT(units); i++) {
        const char *rest = sl_skip_prefix(end, units[i].name);
        if (rest) {
            *total_ms += number * units[i].ms;
            return rest;
        }
    }
    return NULL;
}

int sl_duration_parse(const char *text, int64_t *ret_ms, sl_error *err)
{
    text = sl_or(text, "");
    const char *rest = text + (*text == '-' || *text == '+');
    double total = 0;
    if (!sl_equal(rest, "0")) {
        do
            rest = read_term(rest, &total);
        while (!sl_empty(rest));
    }
    if (!rest || total > LONGEST_DURATION_MS)
        return sl_error_set(err, -EINVAL, "\"%.64s\" is not a duration such as 30s or 1h30m", text);
    int64_t ms = (int64_t)(total + 1e-6);
    *ret_ms = *text == '-' ? -ms : ms;
    return 0;
}

int64_t sl_backoff_ms(int64_t failures, int64_t first, int64_t longest)
{
    int64_t wait = first;
    for (int64_t i = 1; i < failures && wait > 0 && wait < longest; i++)
        wait *= 2;
    return SL_MIN(wait, longest);
}
