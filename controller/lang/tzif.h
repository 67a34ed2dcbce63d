/* tzif.h: libc can tell local time only through the environment, which threads share. So this reads
 * the first block of a TZif file (RFC 8536), whose 32-bit times last until 2038. */
#pragma once

#include <jansson.h>
#include <stdint.h>

#include "base/buf.h"

/* A new zone for lang/cron.h, which is right from the second `since` on. NULL if the file is none.
 */
json_t *sl_tzif_parse(const sl_buf *file, int64_t since);
