#include "base/error.h"

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"

static void store(sl_error *err, const char *cause, const char *format, va_list args)
{
    if (!err)
        return;
    SL_AUTO_FREE char *context = sl_vformat(format, args);
    SL_AUTO_FREE char *text = sl_format("%s%s%s", context, cause ? ": " : "", sl_or(cause, ""));
    /* The mark that sl_clip() leaves lets sl_redact_message() find a secret that was cut. */
    SL_AUTO_FREE char *clipped = sl_clip(text, sizeof err->text - 1);
    snprintf(err->text, sizeof err->text, "%s", clipped);
}

void sl_error_format(sl_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    store(err, NULL, format, args);
    va_end(args);
}

void sl_error_prefix(sl_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    store(err, err ? err->text : NULL, format, args);
    va_end(args);
}

int sl_error_errno(sl_error *err, const char *format, ...)
{
    int code = errno > 0 ? errno : EIO;
    char space[128];
    va_list args;
    va_start(args, format);
    store(err, strerror_r(code, space, sizeof space), format, args);
    va_end(args);
    return -code;
}
