#include "plan/application/attempt.h"

#include <stdlib.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/application/task_run.h"

/* A Job's name is also a label of its pods, and so has at most 63 characters. */
#define MAX_NAME_PREFIX 54

/* A wave is sent in tiers by kind. Each tier waits until the tier before it has been
 * answered. */
static int tier_of(const app_task *task)
{
    const char *kind = task->resource->id.kind;
    if (!task->manifest)
        return task->ends_wave ? 6 : 0;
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
    /* These kinds route API requests to pods, and would block other applies until the pods are
     * up. */
    return sl_one_of(kind, SL_STRINGS("APIService", "ValidatingWebhookConfiguration",
                                      "MutatingWebhookConfiguration"))
               ? 5
               : 4;
}

static app_resource *generated(app_attempt *attempt, const app_manifest *manifest, size_t phase)
{
    sl_pass *pass = attempt->app->pass;
    app_identity id = manifest->resource->id;
    json_t *seed = sl_pack(pass, "[s, i, O]", attempt->id, (int)phase, manifest->object);
    id.name = sl_sprintf(pass, "%.*s%.8s", MAX_NAME_PREFIX, id.name, sl_json_digest(seed).hex);
    return app_resource_find(attempt->app, id);
}

void app_attempt_add(app_attempt *attempt, const app_manifest *manifest)
{
    for (size_t phase = 0; phase < APP_SYNC_PHASES; phase++) {
        if (!manifest->role.runs_in[phase])
            continue;
        app_resource *resource =
            sl_name(manifest->object) ? manifest->resource : generated(attempt, manifest, phase);
        *SL_PUSH(attempt->app->pass->arena, attempt->tasks) = (app_task){
            manifest, resource, manifest->role, (app_sync_phase)phase, manifest->role.wave};
    }
}

static int in_order(const void *left, const void *right)
{
    const app_task *a = left, *b = right;
    if (a->phase != b->phase)
        return a->phase < b->phase ? -1 : 1;
    if (a->wave != b->wave)
        return a->wave < b->wave ? -1 : 1;
    int order = tier_of(a) - tier_of(b);
    return order ? order : strcmp(a->resource->key, b->resource->key);
}

/* `providers` has the index of a task by the key of its resource. */
static void hoist(app_attempt *attempt, const json_t *providers, const char *key,
                  const app_task *user)
{
    const json_t *index = json_object_get(providers, key);
    app_task *provider = index ? &attempt->tasks.items[json_integer_value(index)] : NULL;
    if (provider && in_order(user, provider) < 0) {
        provider->phase = user->phase;
        provider->wave = user->wave;
    }
}

void app_attempt_hoist(app_attempt *attempt)
{
    sl_pass *pass = attempt->app->pass;
    json_t *providers = sl_pack(pass, "{}");
    SL_EACH (task, attempt->tasks)
        if (tier_of(task) == 1 && !task->role.hook)
            json_object_set_new(providers, task->resource->key,
                                json_integer(task - attempt->tasks.items));
    SL_EACH (task, attempt->tasks) {
        if (!task->manifest || json_object_size(providers) == 0)
            continue;
        const app_manifest *crd = app_target_crd_of(attempt->target, task->resource);
        if (crd)
            hoist(attempt, providers, crd->resource->key, task);
        if (task->resource->id.namespace)
            hoist(attempt, providers,
                  sl_sprintf(pass, "/Namespace:/%s", task->resource->id.namespace), task);
    }
}

static json_t *index_results(sl_pass *pass, const json_t *results)
{
    json_t *index = sl_pack(pass, "{}");
    SL_JSON_EACH (result, results) {
        const char *key = app_entry_key(pass->arena, result);
        json_object_set(index,
                        sl_sprintf(pass, "%s %s", sl_or(sl_json_str(result, "syncPhase"), ""), key),
                        result);
    }
    return index;
}

static json_t *result_in(sl_pass *pass, const json_t *index, const app_task *task)
{
    return json_object_get(
        index, sl_sprintf(pass, "%s %s", app_sync_phase_names[task->phase], task->resource->key));
}

void app_attempt_order(app_attempt *attempt)
{
    app_tasks tasks = attempt->tasks;
    if (tasks.count > 1)
        qsort(tasks.items, tasks.count, sizeof *tasks.items, in_order);
    const json_t *index = index_results(attempt->app->pass, attempt->results);
    SL_EACH (task, tasks)
        task->result = result_in(attempt->app->pass, index, task);
}

static bool any_is(app_tasks tasks, app_task_state state)
{
    SL_EACH (task, tasks)
        if (app_task_state_of(task) == state)
            return true;
    return false;
}

static bool has_hook(app_tasks tasks)
{
    SL_EACH (task, tasks)
        if (task->role.hook)
            return true;
    return false;
}

bool app_attempt_has_failed(app_attempt *attempt)
{
    SL_EACH (task, attempt->tasks) {
        if (app_task_state_of(task) != APP_TASK_FAILED)
            continue;
        attempt->message = sl_sprintf(attempt->app->pass, "%s%s: %s",
                                      task->role.hook ? "the hook " : "", task->resource->title,
                                      sl_or(sl_json_str(task->result, "message"), "failed"));
        return true;
    }
    return false;
}

static bool same_wave(const app_task *a, const app_task *b)
{
    return a->phase == b->phase && a->wave == b->wave;
}

static bool same_tier(const app_task *a, const app_task *b)
{
    return tier_of(a) == tier_of(b);
}

/* Removes and returns the leading tasks that are alike. */
static app_tasks take(app_tasks *rest, bool (*alike)(const app_task *, const app_task *))
{
    app_tasks taken = {rest->items};
    while (taken.count < rest->count && alike(rest->items, &rest->items[taken.count]))
        taken.count++;
    *rest = (app_tasks){rest->items + taken.count, rest->count - taken.count};
    return taken;
}

static app_outcome send_wave(app_attempt *attempt, app_tasks wave)
{
    while (wave.count > 0) {
        app_tasks tier = take(&wave, same_tier);
        SL_EACH (task, tier)
            if (app_task_state_of(task) == APP_TASK_UNSENT)
                app_task_send(attempt, task);
        if (any_is(tier, APP_TASK_UNSENT))
            return APP_OUTCOME_WAITING;
        if (any_is(tier, APP_TASK_FAILED))
            return APP_OUTCOME_FAILED;
    }
    return APP_OUTCOME_SUCCEEDED;
}

static app_outcome follow_wave(app_attempt *attempt, app_tasks wave)
{
    SL_EACH (task, wave)
        if (app_task_state_of(task) == APP_TASK_RUNNING)
            app_task_follow(attempt, task);
    if (any_is(wave, APP_TASK_FAILED))
        return APP_OUTCOME_FAILED;
    return any_is(wave, APP_TASK_RUNNING) ? APP_OUTCOME_WAITING : APP_OUTCOME_SUCCEEDED;
}

static bool hooks_are_recorded(app_attempt *attempt, const json_t *recorded)
{
    if (!recorded || !has_hook(attempt->tasks))
        return true;
    const json_t *index = index_results(attempt->app->pass, recorded);
    SL_EACH (task, attempt->tasks)
        if (task->role.hook && app_task_state_of(task) >= APP_TASK_SUCCEEDED &&
            !sl_json_equal(task->result, result_in(attempt->app->pass, index, task)))
            return false;
    return true;
}

app_outcome app_attempt_run(app_attempt *attempt, app_sync_phase first, app_sync_phase last,
                            const json_t *recorded)
{
    app_tasks rest = attempt->tasks;
    while (rest.count > 0 && rest.items[0].phase < first)
        take(&rest, same_wave);
    while (rest.count > 0 && rest.items[rest.count - 1].phase > last)
        rest.count--;

    /* An apply that was refused may have hastened these. */
    SL_EACH (task, rest)
        if (task->ends_wave && task->result && app_task_state_of(task) == APP_TASK_UNSENT)
            app_task_send(attempt, task);

    app_outcome outcome = APP_OUTCOME_SUCCEEDED;
    while (rest.count > 0 && outcome == APP_OUTCOME_SUCCEEDED) {
        app_tasks wave = take(&rest, same_wave);
        if (any_is(wave, APP_TASK_UNSENT) && !any_is(wave, APP_TASK_FAILED) &&
            !hooks_are_recorded(attempt, recorded))
            return APP_OUTCOME_WAITING;
        outcome = send_wave(attempt, wave);
        if (outcome == APP_OUTCOME_SUCCEEDED && (rest.count > 0 || has_hook(wave)))
            outcome = follow_wave(attempt, wave);
    }
    return outcome;
}
