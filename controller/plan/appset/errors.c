/* The error that a pass shows in the ErrorOccurred condition. */
#include "plan/appset/run.h"

void appset_set_error(appset_run *run, const char *reason, const char *format, ...)
{
    if (run->error.reason)
        return;
    va_list args;
    va_start(args, format);
    run->error = (appset_error){reason, sl_arena_vformat(run->pass->arena, format, args)};
    va_end(args);
}
