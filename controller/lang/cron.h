/* cron.h: schedules of five fields, "30 22 * * MON-FRI", in a time zone. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

typedef struct sl_cron {
    uint64_t minutes, hours, days, months, weekdays; /* a bit for each value */
    bool either_day; /* both kinds of day are restricted, and one that is in either counts */
} sl_cron;

int sl_cron_parse(const char *text, sl_cron *ret, sl_error *err);

/* The first time in (after_ms, until_ms] that is in the schedule, or 0. `zone` is NULL for UTC, or
 * a list in order of [from, offset]: seconds since the epoch, and seconds east of UTC. */
int64_t sl_cron_next(const sl_cron *cron, const json_t *zone, int64_t after_ms, int64_t until_ms);
