#include "prometheus/moment.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/text.h"

#define SPACE " \t\r\n"
#define MAX_LENGTH 1024 /* which also keeps the sum of the durations from overflowing */

static bool take(const char **at, const char *token)
{
    const char *rest = sl_skip_prefix(*at + strspn(*at, SPACE), token);
    if (rest)
        *at = rest;
    return rest != NULL;
}

/* The argument of name("..."), to free; or NULL. */
static char *take_call(const char **at, const char *name)
{
    if (!take(at, name) || !take(at, "(") || !(take(at, "\"") || take(at, "'")))
        return NULL;
    const char *start = *at;
    const char *end = strchr(start, start[-1]);
    if (!end)
        return NULL;
    *at = end + 1;
    return take(at, ")") ? sl_strndup(start, (size_t)(end - start)) : NULL;
}

/* RFC 3339, or in UTC "2026-03-01 09:00:00" or "2026-03-01". 0 for anything else. */
static int64_t parse_date(const char *text)
{
    size_t day = strlen("2026-03-01");
    size_t length = strlen(text);
    if (length < day || text[day] == 'T')
        return sl_time_parse(text);
    SL_AUTO_FREE char *full =
        sl_format("%.*sT%sZ", (int)day, text, length > day ? text + day + 1 : "00:00:00");
    return sl_time_parse(full);
}

static int refuse(const char *text, sl_error *err)
{
    return sl_error_set(err, -EINVAL,
                        "%.200s is not now() or date(\"...\"), plus or minus duration(\"...\")",
                        text);
}

int moment_parse(const char *text, int64_t now_ms, int64_t *ret_ms, sl_error *err)
{
    const char *at = text;
    int64_t moment_ms = now_ms;
    if (!take(&at, "now()")) {
        SL_AUTO_FREE char *date = take_call(&at, "date");
        moment_ms = date ? parse_date(date) : 0;
    }
    if (moment_ms == 0 || strlen(text) > MAX_LENGTH)
        return refuse(text, err);

    while (take(&at, "+") || take(&at, "-")) {
        int sign = at[-1] == '+' ? 1 : -1;
        SL_AUTO_FREE char *duration = take_call(&at, "duration");
        int64_t ms = 0;
        int r = duration ? sl_duration_parse(duration, &ms, err) : refuse(text, err);
        if (r < 0)
            return r;
        moment_ms += sign * ms;
    }
    if (!sl_has_only(at, SPACE))
        return refuse(text, err);
    *ret_ms = moment_ms;
    return 0;
}
