/* tz_rule.h: a POSIX TZ string, such as "CET-1CEST,M3.5.0,M10.5.0/3". A time zone file ends in one,
 * which governs all times after the changes that the file lists. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* When in the year a change happens. */
typedef struct sl_tz_date {
    enum {
        SL_TZ_WEEKDAY_OF_MONTH, /* M3.5.0 */
        SL_TZ_DAY_WITHOUT_LEAP, /* J60: from 1, and never February 29 */
        SL_TZ_DAY,              /* 59: from 0 */
    } form;
    int month, week, day;
    int seconds; /* after local midnight; may be negative, or several days */
} sl_tz_date;

/* Offsets are seconds east of UTC. */
typedef struct sl_tz_rule {
    int standard_offset, daylight_offset;
    bool has_daylight;
    sl_tz_date start, end; /* of daylight time */
} sl_tz_rule;

bool sl_tz_rule_parse(const char *text, sl_tz_rule *ret);

/* The change of that year in seconds since the epoch, given the offset that is in force before it.
 */
int64_t sl_tz_date_in(sl_tz_date date, int year, int offset);
