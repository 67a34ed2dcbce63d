/* Input: a cron schedule, a duration, a time and the start of a Prometheus query, a line each; then
 * a TZif file. */
#include "base/clock.h"
#include "fuzz.h"
#include "lang/cron.h"
#include "lang/tzif.h"
#include "prometheus/moment.h"

#define START_MS INT64_C(1772236830000) /* 2026-02-28T00:00:30Z */
#define END_MS (START_MS + 72 * SL_HOUR)

static void check_cron(const char *text, const json_t *zone)
{
    sl_cron cron;
    sl_error err = {""};
    if (fuzz_refused(sl_cron_parse(text, &cron, &err), &err))
        return;
    REQUIRE(cron.minutes && cron.hours && cron.days && cron.months && cron.weekdays);
    int64_t local_ms = sl_cron_next(&cron, zone, START_MS, END_MS);
    REQUIRE(!local_ms || (local_ms > START_MS && local_ms <= END_MS));

    int64_t next_ms = sl_cron_next(&cron, NULL, START_MS, END_MS);
    if (!next_ms)
        return;
    REQUIRE(next_ms > START_MS && next_ms <= END_MS && next_ms % SL_MINUTE == 0);
    REQUIRE(cron.minutes >> (next_ms / SL_MINUTE % 60) & cron.hours >> (next_ms / SL_HOUR % 24) &
            1);
    REQUIRE(sl_cron_next(&cron, NULL, next_ms - 1, END_MS) == next_ms);
}

static void check_duration(const char *text)
{
    int64_t ms = 0, again = 0;
    sl_error err = {""};
    if (!fuzz_refused(sl_duration_parse(text, &ms, &err), &err))
        REQUIRE(sl_duration_parse(sl_duration_format(ms).text, &again, NULL) == 0 && again == ms);
}

static void check_time(const char *text)
{
    int64_t ms = sl_time_parse(text);
    REQUIRE(ms <= 0 || sl_time_parse(sl_time_format(ms).text) == ms);
}

static void check_moment(const char *text)
{
    int64_t ms = 0;
    sl_error err = {""};
    fuzz_refused(moment_parse(text, START_MS, &ms, &err), &err);
}

void fuzz_one(fuzz_input *in)
{
    const char *cron = fuzz_line(in);
    check_duration(fuzz_line(in));
    check_time(fuzz_line(in));
    check_moment(fuzz_line(in));

    SL_AUTO_BUF file = {0};
    sl_buf_append(&file, in->text, in->length);
    check_cron(cron, sl_arena_json(in->arena,
                                   sl_tzif_parse(&file, START_MS / SL_SECOND, END_MS / SL_SECOND)));
}
