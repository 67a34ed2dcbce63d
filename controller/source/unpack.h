/* unpack.h: reads archives, which may come from anybody. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#define SL_UNPACKED_MAX_BYTES (100 * SL_MIB) /* as in Helm */
#define SL_UNPACKED_MAX_ENTRIES 20000

/* Leaves out the archive's top folder. Refuses links, devices and paths that lead outside. */
int sl_chart_unpack(const sl_buf *archive, const char *folder, sl_error *err);

/* Appends the program that a layer holds: as it is, gzipped, or in a tar or tar.gz archive as its
 * only file or its only executable one. The content decides, since oras labels any file a tar. */
int sl_program_unpack(const sl_buf *layer, size_t max_bytes, sl_buf *out, sl_error *err);
