/* tzif.h: reads a time zone file (RFC 8536), slim or fat. libc can tell local time only through the
 * environment, which threads share. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/buf.h"

/* A new zone for lang/cron.h, which is right from the second `since` to the second `until`. NULL if
 * the file is no time zone of version 2 or later. */
json_t *sl_tzif_parse(const sl_buf *file, int64_t since, int64_t until);
