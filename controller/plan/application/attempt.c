#include "plan/application/attempt.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/meta.h"

/* A Job's name is also a label of its pods, and so has at most 63 characters. */
#define MAX_NAME_PREFIX 54

/* Within a wave, each tier is sent once the one before has been answered. */
static int tier_of(const sl_task *task)
{
    const char *kind = task->resource->id.kind;
    if (!task->manifest)
        return 0;
    if (sl_one_of(kind, SL_STRINGS("Namespace", "CustomResourceDefinition")))
        return 1;
    if (sl_one_of(kind, SL_STRINGS("ServiceAccount", "Secret", "ConfigMap", "Role", "ClusterRole",
                                   "PriorityClass", "StorageClass", "IngressClass", "ResourceQuota",
                                   "LimitRange", "NetworkPolicy", "PersistentVolume",
                                   "AnalysisTemplate", "ClusterAnalysisTemplate", "AppProject")))
        return 2;
    if (sl_one_of(kind, SL_STRINGS("RoleBinding", "ClusterRoleBinding", "Service",
                                   "PersistentVolumeClaim")))
        return 3;
    /* These send requests to pods, and would refuse all the rest until those are up. */
    return sl_one_of(kind, SL_STRINGS("APIService", "ValidatingWebhookConfiguration",
                                      "MutatingWebhookConfiguration"))
               ? 5
               : 4;
}

static sl_resource *generated(sl_attempt *attempt, const sl_manifest *manifest, size_t phase)
{
    sl_pass *pass = attempt->app->pass;
    sl_identity id = manifest->resource->id;
    json_t *seed = sl_pack(pass, "[s, i, O]", attempt->id, (int)phase, manifest->object);
    id.name = sl_text(pass, "%.*s%.8s", MAX_NAME_PREFIX, id.name, sl_json_digest(seed).hex);
    return sl_resource_find(attempt->app, id);
}

void sl_attempt_add(sl_attempt *attempt, const sl_manifest *manifest)
{
    for (size_t phase = 0; phase < SL_SYNC_PHASES; phase++) {
        if (!manifest->role.runs_in[phase])
            continue;
        sl_resource *resource =
            sl_name(manifest->object) ? manifest->resource : generated(attempt, manifest, phase);
        *SL_PUSH(attempt->app->pass->arena, attempt->tasks) = (sl_task){
            manifest, resource, manifest->role, (sl_sync_phase)phase, manifest->role.wave};
    }
}

static int in_order(const void *left, const void *right)
{
    const sl_task *a = left, *b = right;
    if (a->phase != b->phase)
        return a->phase < b->phase ? -1 : 1;
    if (a->wave != b->wave)
        return a->wave < b->wave ? -1 : 1;
    int order = tier_of(a) - tier_of(b);
    return order ? order : strcmp(a->resource->key, b->resource->key);
}

static json_t *index_results(sl_pass *pass, const json_t *results)
{
    json_t *index = sl_pack(pass, "{}");
    SL_JSON_EACH (result, results) {
        const char *key = sl_resource_key(pass->arena, sl_entry_identity(pass->arena, result));
        json_object_set(index,
                        sl_text(pass, "%s %s", sl_or(sl_json_str(result, "syncPhase"), ""), key),
                        result);
    }
    return index;
}

static json_t *result_in(sl_pass *pass, const json_t *index, const sl_task *task)
{
    return json_object_get(
        index, sl_text(pass, "%s %s", sl_sync_phase_names[task->phase], task->resource->key));
}

void sl_attempt_order(sl_attempt *attempt)
{
    sl_tasks tasks = attempt->tasks;
    if (tasks.count > 1)
        qsort(tasks.items, tasks.count, sizeof *tasks.items, in_order);
    const json_t *index = index_results(attempt->app->pass, attempt->results);
    SL_EACH (task, tasks)
        task->result = result_in(attempt->app->pass, index, task);
}

static bool any_is(sl_tasks tasks, sl_task_state state)
{
    SL_EACH (task, tasks)
        if (sl_task_state_of(task) == state)
            return true;
    return false;
}

static bool has_hook(sl_tasks tasks)
{
    SL_EACH (task, tasks)
        if (task->role.hook)
            return true;
    return false;
}

bool sl_attempt_has_failed(sl_attempt *attempt)
{
    SL_EACH (task, attempt->tasks) {
        if (sl_task_state_of(task) != SL_TASK_FAILED)
            continue;
        attempt->message =
            sl_text(attempt->app->pass, "%s%s: %s", task->role.hook ? "the hook " : "",
                    task->resource->title, sl_or(sl_json_str(task->result, "message"), "failed"));
        return true;
    }
    return false;
}

static bool same_wave(const sl_task *a, const sl_task *b)
{
    return a->phase == b->phase && a->wave == b->wave;
}

static bool same_tier(const sl_task *a, const sl_task *b)
{
    return tier_of(a) == tier_of(b);
}

/* Takes the tasks that are like the first off the front. */
static sl_tasks take(sl_tasks *rest, bool (*alike)(const sl_task *, const sl_task *))
{
    sl_tasks taken = {rest->items};
    while (taken.count < rest->count && alike(rest->items, &rest->items[taken.count]))
        taken.count++;
    *rest = (sl_tasks){rest->items + taken.count, rest->count - taken.count};
    return taken;
}

static sl_outcome send_wave(sl_attempt *attempt, sl_tasks wave)
{
    while (wave.count > 0) {
        sl_tasks tier = take(&wave, same_tier);
        SL_EACH (task, tier)
            if (sl_task_state_of(task) == SL_TASK_UNSENT)
                sl_task_send(attempt, task);
        if (any_is(tier, SL_TASK_UNSENT))
            return SL_OUTCOME_WAITING;
        if (any_is(tier, SL_TASK_FAILED))
            return SL_OUTCOME_FAILED;
    }
    return SL_OUTCOME_SUCCEEDED;
}

static sl_outcome follow_wave(sl_attempt *attempt, sl_tasks wave)
{
    SL_EACH (task, wave)
        if (sl_task_state_of(task) == SL_TASK_RUNNING)
            sl_task_follow(attempt, task);
    if (any_is(wave, SL_TASK_FAILED))
        return SL_OUTCOME_FAILED;
    return any_is(wave, SL_TASK_RUNNING) ? SL_OUTCOME_WAITING : SL_OUTCOME_SUCCEEDED;
}

static bool hooks_are_recorded(sl_attempt *attempt, const json_t *recorded)
{
    if (!recorded || !has_hook(attempt->tasks))
        return true;
    const json_t *index = index_results(attempt->app->pass, recorded);
    SL_EACH (task, attempt->tasks)
        if (task->role.hook && sl_task_state_of(task) >= SL_TASK_SUCCEEDED &&
            !sl_json_equal(task->result, result_in(attempt->app->pass, index, task)))
            return false;
    return true;
}

sl_outcome sl_attempt_run(sl_attempt *attempt, sl_sync_phase first, sl_sync_phase last,
                          const json_t *recorded)
{
    sl_tasks rest = attempt->tasks;
    while (rest.count > 0 && rest.items[0].phase < first)
        take(&rest, same_wave);
    while (rest.count > 0 && rest.items[rest.count - 1].phase > last)
        rest.count--;

    sl_outcome outcome = SL_OUTCOME_SUCCEEDED;
    while (rest.count > 0 && outcome == SL_OUTCOME_SUCCEEDED) {
        sl_tasks wave = take(&rest, same_wave);
        if (any_is(wave, SL_TASK_UNSENT) && !any_is(wave, SL_TASK_FAILED) &&
            !hooks_are_recorded(attempt, recorded))
            return SL_OUTCOME_WAITING;
        outcome = send_wave(attempt, wave);
        if (outcome == SL_OUTCOME_SUCCEEDED && (rest.count > 0 || has_hook(wave)))
            outcome = follow_wave(attempt, wave);
    }
    return outcome;
}
