#include "plan/rollout/status_write.h"

#include "base/clock.h"
#include "base/json.h"

/* The last write told of a change of `replicas`. */
SL_MEMO_SLOT(rescaled, bool, NULL)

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
    bool all_exist = true;
    SL_EACH (set, ro->sets)
        all_exist &= set->pods.existing == set->pods.next;
    return all_exist && *rescaled(ro->pass);
}

void rollout_status_write(const rollout_context *ro)
{
    sl_pass *pass = ro->pass;
    bool progressing = sl_equal(ro->status.phase, "Progressing");
    bool minor = progressing && only_counts_changed(ro) && !counts_are_due(ro);
    if (sl_set_status_debounced(pass, rollout_status_json(pass, &ro->status), minor))
        *rescaled(pass) = progressing && !ro->restarted_steps &&
                          ro->status.observed_generation != ro->was.observed_generation;
}
