/* The system's zones as zic compiles them, slim and fat, compared with what libc makes of them. */
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "io/file.h"
#include "io/run.h"
#include "lang/tzif.h"
#include "support/check.h"

#define YEAR_SECONDS (INT64_C(366) * 24 * 3600)

static const struct row {
    const char *name;
} rows[] = {
    {"Europe/Berlin"},    {"Europe/Dublin"},       {"America/New_York"},  {"America/Nuuk"},
    {"America/Santiago"}, {"Australia/Lord_Howe"}, {"Pacific/Chatham"},   {"Asia/Kolkata"},
    {"Asia/Jerusalem"},   {"Africa/Cairo"},        {"Africa/Casablanca"}, {"Etc/UTC"},
};

static const char *folder;

static int64_t offset_at(const json_t *zone, int64_t second)
{
    int64_t offset = INT64_MIN;
    SL_JSON_EACH (change, zone)
        if (json_integer_value(json_array_get(change, 0)) <= second)
            offset = json_integer_value(json_array_get(change, 1));
    return offset;
}

static void check_year(const char *bloat, const char *name, const char *start)
{
    SL_AUTO_FREE char *path = sl_format("%s/%s/%s", folder, bloat, name);
    SL_AUTO_BUF file = {0};
    assert_int_equal(sl_file_read(path, SL_MIB, &file, NULL), 0);
    int64_t since = sl_time_parse(start) / SL_SECOND;
    json_auto_t *zone = sl_tzif_parse(&file, since, since + YEAR_SECONDS);

    setenv("TZ", path, true);
    tzset();
    for (time_t second = since; second < since + YEAR_SECONDS; second += 900) {
        struct tm local;
        assert_int_equal(offset_at(zone, second), localtime_r(&second, &local)->tm_gmtoff);
    }
}

static void check_row(void **state)
{
    const struct row *row = *state;
    check_year("slim", row->name, "2026-01-01T00:00:00Z");
    check_year("fat", row->name, "2037-07-01T00:00:00Z");
    check_year("slim", row->name, "2044-01-01T00:00:00Z");
}

static int compile(const char *bloat)
{
    SL_AUTO_FREE char *into = sl_format("%s/%s", folder, bloat);
    const char *const *argv =
        SL_STRINGS("/usr/sbin/zic", "-b", bloat, "-d", into, "/usr/share/zoneinfo/tzdata.zi");
    return sl_run(&(sl_process){argv}, NULL, NULL);
}

int main(void)
{
    SL_AUTO_FOLDER char *made = NULL;
    if (sl_folder_make_unique("/tmp", &made, NULL) < 0)
        return 1;
    folder = made;
    return compile("slim") < 0 || compile("fat") < 0 || RUN_ROWS(rows, check_row);
}
