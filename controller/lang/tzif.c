#include "lang/tzif.h"

#include <string.h>

#define HEADER_BYTES 44
#define CHANGE_COUNT_AT 32
#define TYPE_COUNT_AT 36
#define TYPE_BYTES 6

static int32_t number_at(const sl_buf *file, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)file->data + at;
    return (int32_t)((uint32_t)bytes[0] << 24 | (uint32_t)bytes[1] << 16 | (uint32_t)bytes[2] << 8 |
                     bytes[3]);
}

json_t *sl_tzif_parse(const sl_buf *file, int64_t since)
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
