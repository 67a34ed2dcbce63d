/* moment.h: the start and the end of a range query. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Reads now() or date("2026-03-01T09:00:00Z"), then any number of + or - duration("1h"). */
int moment_parse(const char *text, int64_t now_ms, int64_t *ret_ms, sl_error *err);
