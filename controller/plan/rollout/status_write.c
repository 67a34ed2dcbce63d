#include "plan/rollout/status_write.h"

#include "base/clock.h"
#include "base/json.h"

/* While pods come and go and nothing else happens, the counts wait this long for a write that has
 * more to say. Behind a queue, every change would outlast the shorter time and cost its own. */
#define COUNTS_DELAY_MS SL_SECOND
#define BUSY_COUNTS_DELAY_MS SL_MINUTE
/* In the memo. */
#define STALE_SINCE "countsStaleSince"
#define RESCALED "rescaled"

/* Whether only the counts of pods, and what follows from them alone, differ from what is stored. */
static bool only_counts_changed(const rollout_context *ro)
{
    rollout_status same_counts = ro->status;
    same_counts.pods = ro->was.pods;
    same_counts.conditions[ROLLOUT_AVAILABLE] = ro->was.conditions[ROLLOUT_AVAILABLE];
    same_counts.conditions[ROLLOUT_PROGRESSING].updated_ms =
        ro->was.conditions[ROLLOUT_PROGRESSING].updated_ms;
    if (!ro->goal.waiting_for)
        same_counts.message = ro->was.message;
    return sl_json_equal(rollout_status_json(ro->pass, &same_counts),
                         sl_json_at(ro->pass->self->json, "status"));
}

/* Whoever changed `replicas`, such as an HPA, is told at once when the pods that it asked for
 * exist.
 */
static bool counts_are_due(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    bool all_exist = true;
    SL_EACH (set, ro->sets)
        all_exist &= set->pods.existing == set->pods.next;
    if (all_exist && sl_json_bool(pass->memo, RESCALED))
        return true;
    if (!sl_json_int(pass->memo, STALE_SINCE))
        sl_json_set_int(pass->memo, STALE_SINCE, pass->now_ms);
    sl_wake_when_not_busy(pass);
    return sl_wait_until(pass, sl_json_int(pass->memo, STALE_SINCE) +
                                   (pass->busy ? BUSY_COUNTS_DELAY_MS : COUNTS_DELAY_MS));
}

void rollout_status_write(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    json_t *json = rollout_status_json(pass, &ro->status);
    bool differs = !sl_json_equal(json, sl_json_at(pass->self->json, "status"));
    bool progressing = sl_equal(ro->status.phase, "Progressing");
    if (differs && progressing && only_counts_changed(ro) && !counts_are_due(ro))
        return;
    json_object_del(pass->memo, STALE_SINCE);
    if (!differs)
        return;
    sl_json_set_bool(pass->memo, RESCALED,
                     progressing && !ro->restarted_steps &&
                         ro->status.observed_generation != ro->was.observed_generation);
    sl_set_status(pass, json);
}
