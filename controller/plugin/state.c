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
                         const json_t *secrets, sl_error *err)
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

/* If a Secret has changed so that the state cannot be restored, the redacted state must do. */
static json_t *restore(sl_arena *arena, json_t *stored, const json_t *secrets)
{
    json_t *exact = sl_unmask(arena, sl_json_str(stored, SL_MASKED_STATE), secrets);
    if (json_is_object(exact))
        return exact;
    json_t *redacted = sl_arena_json(arena, json_copy(stored));
    json_object_del(redacted, SL_MASKED_STATE);
    return redacted;
}

/* NULL unless the field is JSON text that has the member. */
static json_t *parse_if_masked(sl_arena *arena, const json_t *request, const char *field)
{
    const char *text = sl_or(sl_json_str(request, field), "");
    return strstr(text, SL_MASKED_STATE) ? sl_arena_json(arena, sl_json_load(text)) : NULL;
}

json_t *sl_plugin_state_restore(sl_arena *arena, json_t *request, const json_t *secrets)
{
    json_t *status = parse_if_masked(arena, request, "status_json");
    json_t *metadata = sl_json_at(request, "metadata");
    if (!sl_json_at(status, SL_MASKED_STATE) && !sl_json_at(metadata, SL_MASKED_STATE))
        return request;

    json_t *copy = sl_arena_json(arena, json_copy(request));
    if (status)
        sl_json_set_str(copy, "status_json",
                        sl_arena_own(arena, sl_json_dump(restore(arena, status, secrets))));
    if (metadata)
        sl_json_set(copy, "metadata", restore(arena, metadata, secrets));
    json_t *measurement = parse_if_masked(arena, request, "measurement_json");
    if (measurement) {
        sl_json_set(measurement, "metadata", sl_json_at(copy, "metadata"));
        sl_json_set_str(copy, "measurement_json", sl_arena_own(arena, sl_json_dump(measurement)));
    }
    return copy;
}
