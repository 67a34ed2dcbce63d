/* errors.h: what has gone wrong in a pass. The ErrorOccurred condition shows the first error. */
#pragma once

#include "base/arena.h"

typedef enum appset_error_kind {
    APPSET_ERROR_NONE,
    APPSET_ERROR_CRD,
    APPSET_ERROR_SPEC,
    APPSET_ERROR_GENERATOR,
    APPSET_ERROR_TEMPLATE,
    APPSET_ERROR_APPLICATION, /* a generated Application cannot be written */
    APPSET_ERROR_SOURCE,
    APPSET_ERROR_NOTIFICATION,
    APPSET_ERROR_WRITE,
} appset_error_kind;

typedef struct appset_errors {
    sl_arena *arena;
    appset_error_kind kind;
    const char *message; /* NULL while there is no error */
} appset_errors;

/* Does nothing if there is an error already. */
void appset_set_error(appset_errors *errors, appset_error_kind kind, const char *format, ...)
    SL_PRINTF(3, 4);

/* The reason of the ErrorOccurred condition. */
const char *appset_error_reason(appset_error_kind kind);
