/* file_stamp.h: tells whether a file has changed, without reading it. */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

typedef struct stat sl_file_stamp;

static inline sl_file_stamp sl_file_stamp_of(const char *path)
{
    sl_file_stamp stamp;
    return stat(path, &stamp) == 0 ? stamp : (sl_file_stamp){0};
}

/* The owner of a file can set its time of modification, but not its time of change. */
static inline bool sl_file_stamp_holds(const sl_file_stamp *stamp, const char *path)
{
    sl_file_stamp now = sl_file_stamp_of(path);
    return now.st_dev == stamp->st_dev && now.st_ino == stamp->st_ino &&
           now.st_size == stamp->st_size && now.st_ctim.tv_sec == stamp->st_ctim.tv_sec &&
           now.st_ctim.tv_nsec == stamp->st_ctim.tv_nsec;
}
