#include "plan/appset/errors.h"

void appset_set_error(appset_errors *errors, appset_error_kind kind, const char *format, ...)
{
    if (errors->kind != APPSET_ERROR_NONE)
        return;
    va_list args;
    va_start(args, format);
    errors->kind = kind;
    errors->message = sl_arena_vformat(errors->arena, format, args);
    va_end(args);
}

const char *appset_error_reason(appset_error_kind kind)
{
    static const char *const reasons[] = {
        [APPSET_ERROR_NONE] = "ApplicationSetUpToDate",
        [APPSET_ERROR_CRD] = "UnsupportedCRD",
        [APPSET_ERROR_SPEC] = "ApplicationSetRolloutError",
        [APPSET_ERROR_GENERATOR] = "ApplicationGenerationFromParamsError",
        [APPSET_ERROR_TEMPLATE] = "RenderTemplateParamsError",
        [APPSET_ERROR_APPLICATION] = "ApplicationValidationError",
        [APPSET_ERROR_SOURCE] = "SourceResolutionError",
        [APPSET_ERROR_NOTIFICATION] = "NotificationError",
        [APPSET_ERROR_WRITE] = "UpdateApplicationError",
    };
    return reasons[kind];
}
