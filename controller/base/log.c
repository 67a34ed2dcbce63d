#include "base/log.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"

static const char *const level_names[] = {"debug", "info", "warn", "error"};
static sl_log_level least_level = SL_LOG_INFO;
static bool json_lines;

void sl_log_configure(sl_log_level least, bool as_json)
{
    least_level = least;
    json_lines = as_json;
}

bool sl_log_level_parse(const char *name, sl_log_level *ret)
{
    for (size_t i = 0; i < SL_COUNT(level_names); i++) {
        if (sl_equal(name, level_names[i])) {
            *ret = (sl_log_level)i;
            return true;
        }
    }
    return false;
}

static char *as_text(const char *time, const char *level, const char *subject, const char *message)
{
    return sl_format("%-24s %-5s %s%s%s", time, level, sl_or(subject, ""), subject ? ": " : "",
                     message);
}

static char *as_json(const char *time, const char *level, const char *subject, const char *message)
{
    json_auto_t *line = json_pack("{s:s, s:s}", "time", time, "level", level);
    sl_json_set_str(line, "subject", subject);
    sl_json_set_str(line, "msg", message);
    return sl_json_dump(line);
}

void sl_log(sl_log_level level, const char *subject, const char *format, ...)
{
    if (level < least_level)
        return;
    va_list args;
    va_start(args, format);
    SL_AUTO_FREE char *message = sl_vformat(format, args);
    va_end(args);

    sl_time_text now = sl_time_format(sl_now_ms());
    SL_AUTO_FREE char *line =
        (json_lines ? as_json : as_text)(now.text, level_names[level], subject, message);
    SL_AUTO_FREE char *printable = sl_printable(line);
    fprintf(stderr, "%s\n", printable);
}
