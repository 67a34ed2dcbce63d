/* How a Rollout's status tells of a person's rollback. */
#include <inttypes.h>

#include "base/json.h"
#include "pass/command.h"
#include "plan/rollout/rollback.h"

static const char *images_of(sl_arena *arena, const json_t *template)
{
    sl_strings images = {0};
    SL_JSON_EACH (container, sl_json_at(template, "spec", "containers"))
        *SL_PUSH(arena, images) = sl_or(sl_json_str(container, "image"), "no image");
    return sl_join_some(arena, images, 3);
}

void rollout_rollback_report(const rollout_context *ro, rollout_status *status)
{
    sl_pass *pass = ro->pass;
    const rollout_rollback *rollback = &ro->seen->rollback;
    rollout_condition *condition = &status->conditions[ROLLOUT_ROLLED_BACK];
    if (!rollback->in_force) {
        condition->status = NULL;
        return;
    }
    const char *runs = sl_sprintf(pass, "revision %" PRId64 " (%s)", ro->seen->current->revision,
                                  images_of(pass->arena, ro->seen->spec.template));
    bool over = rollback->refused && sl_equal(status->phase, "Healthy");
    const char *message =
        over ? sl_sprintf(pass,
                          "it runs %s, since a person rolled back the template in the spec (%s). "
                          "To release that again: %s",
                          runs, images_of(pass->arena, rollback->spec_template),
                          sl_command_for_self(pass, "retry"))
        : rollback->refused
            ? sl_sprintf(pass, "rolling back to %s", runs)
            : sl_sprintf(pass, "rolling back to %s before the template in the spec is released",
                         runs);
    const char *reason = over ? "RolledBack" : "RollingBack";
    if (over && !sl_equal(condition->reason, reason))
        sl_emit_event(pass, SL_WARNING, "RolloutRolledBack", "%s", message);
    rollout_condition_set(condition, "True", reason, message, pass->now_ms);

    if (over) {
        status->phase = "Degraded";
        status->message = sl_sprintf(pass, "RolledBack: %s", message);
    } else if (sl_one_of(status->phase, SL_STRINGS("Healthy", "Progressing"))) {
        status->phase = "Progressing";
        status->message =
            status->message ? sl_sprintf(pass, "%s: %s", message, status->message) : message;
    }
}
