#include "source/time_zone.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "io/file.h"
#include "lang/tzif.h"

#define SPAN_SECONDS (INT64_C(400) * 24 * 3600) /* back and ahead; more than the longest window */

int sl_time_zone_job(sl_job_context *context, json_t *input, json_t **ret, sl_error *err)
{
    (void)context;
    const char *name = sl_or(sl_json_str(input, "name"), "");
    SL_AUTO_FREE char *path =
        sl_format("%s/%s", sl_or(getenv("TZDIR"), "/usr/share/zoneinfo"), name);
    SL_AUTO_BUF file = {0};
    if (sl_regex_test("^[A-Za-z][A-Za-z0-9_+/-]*$", name, NULL) <= 0 ||
        sl_file_read(path, SL_MIB, &file, NULL) < 0)
        return sl_error_set(err, -ENOENT,
                            "no time zone is named \"%.64s\": use a name such as Europe/Berlin, "
                            "and install tzdata",
                            name);

    int64_t now = sl_now_ms() / SL_SECOND;
    json_t *zone = sl_tzif_parse(&file, now - SPAN_SECONDS, now + SPAN_SECONDS);
    if (!zone)
        return sl_error_set(err, -EINVAL, "%s is not a time zone file", path);
    *ret = zone;
    return 0;
}
