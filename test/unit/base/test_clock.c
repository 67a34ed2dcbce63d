#include <errno.h>

#include "base/clock.h"
#include "support/check.h"

typedef struct row {
    const char *name, *text;
    int64_t ms;
    const char *printed; /* NULL if the text is refused */
} row;

#define NOON INT64_C(1767614400000)

static const row times[] = {
    {"UTC", "2026-01-05T12:00:00Z", NOON, "2026-01-05T12:00:00Z"},
    {"an offset", "2026-01-05T06:30:00-05:30", NOON, "2026-01-05T12:00:00Z"},
    {"tenths", "2026-01-05T12:00:00.5Z", NOON + 500, "2026-01-05T12:00:00.500Z"},
    {"nanoseconds", "2026-01-05T12:00:00.007999999Z", NOON + 7, "2026-01-05T12:00:00.007Z"},
    {"no zone", "2026-01-05T12:00:00"},
    {"only a date", "2026-01-05"},
    {"more after it", "2026-01-05T12:00:00Z and on"},
    {"NULL", NULL},
};

static void check_time(void **state)
{
    const row *r = *state;
    assert_int_equal(sl_time_parse(r->text), r->ms);
    if (r->printed)
        assert_string_equal(sl_time_format(r->ms).text, r->printed);
}

static const row durations[] = {
    {"zero needs no unit", "0", 0, "0s"},
    {"milliseconds", "250ms", 250, "250ms"},
    {"a fraction that binary cannot hold", "1.001s", 1001, "1.001s"},
    {"seconds carry over", "90s", 90000, "1m30s"},
    {"several terms", "1h30m", 5400000, "1h30m0s"},
    {"negative", "-1.5h", -5400000, "-1h30m0s"},
    {"microseconds", "2500us", 2, "2ms"},
    {"no unit", "10"},
    {"no last unit", "1h30"},
    {"days", "1d"},
    {"an exponent", "1e3s"},
    {"empty", ""},
    {"beyond Go's range", "3000000h"},
};

static void check_duration(void **state)
{
    const row *r = *state;
    int64_t ms = 0;
    sl_error err;
    assert_int_equal(sl_duration_parse(r->text, &ms, &err), r->printed ? 0 : -EINVAL);
    assert_int_equal(ms, r->ms);
    if (r->printed)
        assert_string_equal(sl_duration_format(ms).text, r->printed);
    else
        assert_contains(err.text, "is not a duration");
}

static void a_back_off_doubles_up_to_its_limit(void **state)
{
    (void)state;
    assert_int_equal(sl_backoff_ms(1, 250, 30000), 250);
    assert_int_equal(sl_backoff_ms(4, 250, 30000), 2000);
    assert_int_equal(sl_backoff_ms(INT64_MAX, 250, 30000), 30000);
    assert_int_equal(sl_backoff_ms(1, 250, 100), 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_back_off_doubles_up_to_its_limit)};
    return RUN_ROWS(times, check_time) + RUN_ROWS(durations, check_duration) +
           cmocka_run_group_tests(tests, NULL, NULL);
}
