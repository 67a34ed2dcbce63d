/* file.h: whole files and folders. Errors name the path. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"

/* Closes *fd unless it is negative, and sets it to -1. */
void sl_close(int *fd);
#define SL_AUTO_CLOSE SL_CLEANUP(sl_close)

/* Appends the file to `out`, or fails with -E2BIG. */
int sl_file_read(const char *path, size_t max_bytes, sl_buf *out, sl_error *err);
/* The same for up to 1 MiB, as a string in the arena. */
int sl_file_text(sl_arena *arena, const char *path, const char **ret, sl_error *err);
/* Atomic: a reader sees the old file or all of the new one. */
int sl_file_write(const char *path, const void *bytes, size_t length, mode_t mode, sl_error *err);

/* Also makes the parents. Only this user can open the new folders. */
int sl_folder_make(const char *path, sl_error *err);
/* A new private folder in `parent`. The caller frees *ret, or declares it SL_AUTO_FOLDER. */
int sl_folder_make_unique(const char *parent, char **ret, sl_error *err);
/* Removes what it can, read-only folders too, and follows no link. Accepts NULL. */
void sl_folder_remove(const char *path);

/* SL_AUTO_FOLDER char *scratch = NULL; removes the folder and frees its name. */
void sl_folder_discard(char **path);
#define SL_AUTO_FOLDER SL_CLEANUP(sl_folder_discard)
