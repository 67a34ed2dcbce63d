#include <string.h>

#include "base/json.h"
#include "engine/plugin_report.h"
#include "support/check.h"

static void stays_bounded_and_keeps_the_errors(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    const char *long_text = sl_arena_format(&arena, "%05000d", 0);
    sl_plugin_statuses statuses = {0};
    for (int i = 0; i < 5000; i++)
        *SL_PUSH(&arena, statuses) = (sl_plugin_status){sl_arena_format(&arena, "p%d", i), "step",
                                                        "Idle", long_text, long_text};
    statuses.items[4999].last_error = long_text;

    const char *text = sl_plugin_report_text(&arena, statuses);
    json_auto_t *report = sl_json_load(text);
    json_t *rows = sl_json_at(report, "plugins");
    assert_in_range(strlen(text), SL_REPORT_MAX_BYTES - SL_KIB, SL_REPORT_MAX_BYTES);
    assert_json_has(json_array_get(rows, 0), "{name: p4999}");
    assert_int_equal(sl_json_int(report, "omitted") + (int64_t)json_array_size(rows), 5000);
}

static void hides_the_password_of_a_url(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    sl_plugin_status status = {"p", "step", "Failing", .last_error = "no https://u:word@host/a"};
    const char *text = sl_plugin_report_text(&arena, (sl_plugin_statuses){&status, 1});
    assert_contains(text, "no https://u:*****@host/a");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(stays_bounded_and_keeps_the_errors),
                                       cmocka_unit_test(hides_the_password_of_a_url)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
