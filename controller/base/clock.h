/* clock.h: times and durations, both as int64_t milliseconds. Times count from the Unix epoch, and
 * 0 is "never". */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define SL_SECOND INT64_C(1000)
#define SL_MINUTE (60 * SL_SECOND)
#define SL_HOUR (60 * SL_MINUTE)

/* Planners call neither: they are given the time. */
int64_t sl_now_ms(void);
int64_t sl_monotonic_ms(void);

/* Returned by value, so sl_time_format(...).text can be used within an expression. */
typedef struct sl_time_text {
    char text[40];
} sl_time_text;

/* RFC 3339 in UTC, with milliseconds unless they are 0. */
sl_time_text sl_time_format(int64_t ms);
/* RFC 3339 with any offset and fraction. 0 for NULL and for anything else. */
int64_t sl_time_parse(const char *text);

/* As Go prints a duration: "1h30m0s", "1.5s", "250ms". */
sl_time_text sl_duration_format(int64_t ms);
/* As Go reads one: "90s", "1h30m", "-1.5h". */
int sl_duration_parse(const char *text, int64_t *ret_ms, sl_error *err);

/* `first` after one failure, doubling with each further one, up to `longest`. */
int64_t sl_backoff_ms(int64_t failures, int64_t first, int64_t longest);
