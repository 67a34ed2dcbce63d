#include "plan/application/health/status.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/text.h"

static const char *const names[] = {NULL,      "Healthy",  "Suspended", "Progressing",
                                    "Missing", "Degraded", "Unknown"};

const char *app_health_name(app_health_status status)
{
    return names[status];
}

app_health_status app_health_named(const char *name)
{
    for (size_t status = APP_HEALTHY; status < SL_COUNT(names); status++)
        if (sl_equal(name, names[status]))
            return (app_health_status)status;
    return APP_HEALTH_NONE;
}

app_health app_health_because(app_health_status status, const json_t *cause)
{
    return (app_health){status, sl_or(sl_json_str(cause, "message"), sl_json_str(cause, "reason"))};
}

app_health app_passing_fault(const char *message)
{
    return (app_health){APP_DEGRADED, message, .grace_ms = APP_GRACE_MS};
}

app_health app_pods_so_far(sl_arena *arena, int64_t count, int64_t total, const char *what)
{
    return (app_health){
        APP_PROGRESSING,
        sl_arena_format(arena, "%" PRId64 " of %" PRId64 " pods are %s", count, total, what)};
}

bool app_generation_is_behind(const json_t *observed, int64_t generation)
{
    int64_t number = sl_json_to_int(observed);
    if (json_is_string(observed) && !sl_parse_int(json_string_value(observed), &number))
        return false;
    return number < generation;
}

bool app_is_unobserved(const json_t *object)
{
    return app_generation_is_behind(sl_json_at(object, "status", "observedGeneration"),
                                    sl_generation(object));
}
