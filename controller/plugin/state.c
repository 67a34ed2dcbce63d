#include "plugin/state.h"

#include <string.h>

#include "base/json.h"
#include "base/mask.h"
#include "base/text.h"
#include "pass/effect.h"
#include "plugin/method.h"

/* A secret of one letter would otherwise make the state eight times as large. */
#define MAX_MASKED_BYTES (2 * SL_PLUGIN_MAX_STATE_BYTES)

int sl_plugin_state_mask(sl_arena *arena, const json_t *exact, json_t *redacted,
                         sl_mask_secrets secrets, sl_error *err)
{
    for (const char *const *key = SL_STRINGS(SL_MASKED_STATE, SL_STEP_RECORD); *key; key++)
        if (json_object_get(exact, *key))
            return sl_error_set(err, -EBADMSG, "the key \"%s\" is Sluice's own", *key);
    const char *masked = json_equal(exact, redacted) ? NULL : sl_mask(arena, exact, secrets);
    if (masked && strlen(masked) > MAX_MASKED_BYTES)
        return sl_error_set(err, -EBADMSG, "larger than %zu KiB once its Secrets are masked",
                            MAX_MASKED_BYTES / SL_KIB);
    sl_json_set_str(redacted, SL_MASKED_STATE, masked);
    return 0;
}

/* NULL unless the field is JSON text that has the member. */
static json_t *parse_if_masked(sl_arena *arena, const json_t *request, const char *field)
{
    const char *text = sl_or(sl_json_str(request, field), "");
    return strstr(text, SL_MASKED_STATE) ? sl_arena_json(arena, sl_json_load(text)) : NULL;
}

static int say_what_is_gone(sl_arena *arena, const char *masked, sl_error *err)
{
    const char *variable = sl_mask_first_variable(arena, masked);
    return sl_error_set(err, -EINVAL,
                        "its saved state holds the value of a Secret that is gone or has changed "
                        "its form%s: put that back",
                        variable ? sl_arena_format(arena, ", such as %.64s of envFrom", variable)
                                 : "");
}

int sl_plugin_state_restore(sl_arena *arena, json_t *request, sl_mask_secrets secrets, json_t **ret,
                            sl_error *err)
{
    json_t *status = parse_if_masked(arena, request, "status_json");
    const char *masked =
        sl_json_str(status ? status : sl_json_at(request, "metadata"), SL_MASKED_STATE);
    if (!masked) {
        *ret = request;
        return 0;
    }
    json_t *exact = sl_unmask(arena, masked, secrets);
    if (!json_is_object(exact))
        return say_what_is_gone(arena, masked, err);

    json_t *copy = sl_arena_json(arena, json_copy(request));
    if (status)
        sl_json_set_str(copy, "status_json", sl_arena_own(arena, sl_json_dump(exact)));
    else
        sl_json_set(copy, "metadata", exact);
    json_t *measurement = parse_if_masked(arena, request, "measurement_json");
    if (measurement) {
        sl_json_set(measurement, "metadata", exact);
        sl_json_set_str(copy, "measurement_json", sl_arena_own(arena, sl_json_dump(measurement)));
    }
    *ret = copy;
    return 0;
}
