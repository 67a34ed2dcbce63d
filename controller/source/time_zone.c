#include "source/time_zone.h"

#include <string.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "io/file.h"

/* libc can tell local time only through the environment, which threads share. So this reads the
 * first block of a TZif file (RFC 8536), whose 32-bit times last until 2038. */
#define HEADER_BYTES 44
#define CHANGE_COUNT_AT 32
#define TYPE_COUNT_AT 36
#define TYPE_BYTES 6
#define PAST_SECONDS (INT64_C(400) * 24 * 3600) /* more than the longest window */

static int32_t number_at(const sl_buf *file, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)file->data + at;
    return (int32_t)((uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 |
                     bytes[3]);
}

static json_t *parse_zone(const sl_buf *file, int64_t since)
{
    if (file->length < HEADER_BYTES || memcmp(file->data, "TZif", 4) != 0)
        return NULL;
    size_t changes = (uint32_t)number_at(file, CHANGE_COUNT_AT);
    size_t types = (uint32_t)number_at(file, TYPE_COUNT_AT);
    size_t indexes_at = HEADER_BYTES + 4 * changes, types_at = indexes_at + changes;
    /* A "slim" file leaves this block as a stub, whose one type has no name. */
    if (types == 0 || types_at + TYPE_BYTES * types >= file->length ||
        file->data[types_at + TYPE_BYTES * types] == '\0')
        return NULL;

    json_auto_t *zone = json_pack("[[i, i]]", 0, number_at(file, types_at));
    for (size_t i = 0; i < changes; i++) {
        size_t type = (unsigned char)file->data[indexes_at + i];
        if (type >= types)
            return NULL;
        int32_t from = number_at(file, HEADER_BYTES + 4 * i);
        if (from <= since)
            json_array_clear(zone);
        json_array_append_new(
            zone, json_pack("[i, i]", from, number_at(file, types_at + TYPE_BYTES * type)));
    }
    return json_incref(zone);
}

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

    json_t *zone = parse_zone(&file, sl_now_ms() / SL_SECOND - PAST_SECONDS);
    if (!zone)
        return sl_error_set(err, -EINVAL, "%s is not a time zone in the format of `zic -b fat`",
                            path);
    *ret = zone;
    return 0;
}
