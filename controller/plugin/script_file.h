/* script_file.h: a script's own file, and those that it writes. Any thread. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

/* Fails, with the remedy, for the usual reasons why the kernel would refuse to run it. */
int sl_script_check(const char *path, sl_error *err);

/* The start of its digest, which stands in for a version. NULL for a large program. */
const char *sl_script_version(sl_arena *arena, const char *path);

/* Reads what a script wrote to the file that `variable` named. *ret is NULL if there is none. */
int sl_script_read_file(sl_arena *arena, const char *folder, const char *variable, const char **ret,
                        sl_error *err);
