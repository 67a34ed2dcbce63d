/* unpack.h: a chart's archive, which may come from anybody, as files in a folder. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define SL_UNPACKED_MAX_BYTES (100 * SL_MIB) /* as in Helm */
#define SL_UNPACKED_MAX_ENTRIES 20000

/* Leaves out the archive's top folder. Refuses links, devices and paths that lead outside. */
int sl_chart_unpack(const sl_buf *archive, const char *folder, sl_error *err);
