#include "lang/tzif.h"

#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/text.h"
#include "lang/tz_rule.h"

#define HEADER_BYTES 44
#define COUNTS_AT 20
#define TYPE_BYTES 6

/* A header and its data. A file has one with 32-bit times, then one with 64-bit times. */
typedef struct block {
    size_t changes, types;
    size_t times_at, indexes_at, types_at, end;
} block;

typedef struct zone {
    json_t *changes;
    int64_t since, until;
    int64_t last; /* the time of the newest change so far */
} zone;

static uint64_t number_at(const sl_buf *file, size_t at, size_t bytes)
{
    uint64_t number = 0;
    for (size_t i = 0; i < bytes; i++)
        number = number << 8 | (unsigned char)file->data[at + i];
    return number;
}

static bool find_block(const sl_buf *file, size_t at, size_t time_bytes, block *ret)
{
    if (file->length < at + HEADER_BYTES || memcmp(file->data + at, "TZif", 4) != 0)
        return false;
    enum {
        UT_FLAGS,
        STANDARD_FLAGS,
        LEAP_SECONDS,
        CHANGES,
        TYPES,
        NAME_BYTES,
        COUNTS
    };
    size_t counts[COUNTS];
    for (size_t i = 0; i < COUNTS; i++)
        counts[i] = number_at(file, at + COUNTS_AT + 4 * i, 4);

    *ret = (block){counts[CHANGES], counts[TYPES], .times_at = at + HEADER_BYTES};
    ret->indexes_at = ret->times_at + time_bytes * ret->changes;
    ret->types_at = ret->indexes_at + ret->changes;
    ret->end = ret->types_at + TYPE_BYTES * ret->types + counts[NAME_BYTES] +
               (time_bytes + 4) * counts[LEAP_SECONDS] + counts[STANDARD_FLAGS] + counts[UT_FLAGS];
    return ret->types > 0 && ret->end <= file->length;
}

static int32_t offset_of(const sl_buf *file, const block *data, size_t type)
{
    return (int32_t)number_at(file, data->types_at + TYPE_BYTES * type, 4);
}

static void add_change(zone *out, int64_t from, int32_t offset)
{
    if (from < out->last)
        return;
    out->last = from;
    if (from <= out->since)
        json_array_clear(out->changes);
    if (from <= out->until)
        json_array_append_new(out->changes, json_pack("[I, i]", (json_int_t)from, offset));
}

static int year_of(int64_t seconds)
{
    struct tm date = {0};
    gmtime_r(&(time_t){(time_t)seconds}, &date);
    return date.tm_year + 1900;
}

static void add_daylight_changes(zone *out, const sl_tz_rule *rule)
{
    for (int year = year_of(out->since) - 1; year <= year_of(out->until) + 1; year++) {
        int64_t start = sl_tz_date_in(rule->start, year, rule->standard_offset);
        int64_t end = sl_tz_date_in(rule->end, year, rule->daylight_offset);
        /* In the south, a year begins in daylight time. */
        if (end < start)
            add_change(out, end, rule->standard_offset);
        add_change(out, start, rule->daylight_offset);
        if (end >= start)
            add_change(out, end, rule->standard_offset);
    }
}

json_t *sl_tzif_parse(const sl_buf *file, int64_t since, int64_t until)
{
    block data;
    if (!find_block(file, 0, 4, &data) || !find_block(file, data.end, 8, &data))
        return NULL;

    json_auto_t *changes = json_array();
    zone out = {changes, since, until, INT64_MIN};
    add_change(&out, INT64_MIN, offset_of(file, &data, 0));
    for (size_t i = 0; i < data.changes; i++) {
        size_t type = number_at(file, data.indexes_at + i, 1);
        if (type >= data.types)
            return NULL;
        add_change(&out, (int64_t)number_at(file, data.times_at + 8 * i, 8),
                   offset_of(file, &data, type));
    }

    SL_AUTO_FREE char *footer = sl_strndup(file->data + data.end, file->length - data.end);
    const char *text = sl_trim(footer);
    sl_tz_rule rule = {0};
    if (*text && !sl_tz_rule_parse(text, &rule))
        return NULL;
    if (rule.has_daylight)
        add_daylight_changes(&out, &rule);
    return json_incref(changes);
}
