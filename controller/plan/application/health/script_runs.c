#include "plan/application/health/script_runs.h"

#include "api/meta.h"
#include "base/alloc.h"
#include "base/text.h"
#include "domain/argocd_cm.h"
#include "plan/application/health/script.h"

#define STEPS_PER_PASS (SL_SCRIPT_MAX_STEPS / 4)
#define CLOCK_RESULT_MS (30 * SL_SECOND) /* for which a result that depends on the time stands */

typedef struct script_result {
    uint64_t basis; /* a hash of the object's uid and version */
    int64_t until_ms;
    app_health_status status;
    char *message;
    bool used; /* since app_scripts_retain() */
} script_result;

/* All of it holds for one version of argocd-cm's scripts. The folder's never change. */
typedef struct script_memo {
    uint64_t version;
    json_t *by_kind; /* the script of each kind that was asked about, or null */
    sl_map results;  /* by key */
} script_memo;

struct app_script_pass {
    const json_t *data; /* of argocd-cm */
    json_t *table;      /* of its scripts, once a pass needs it */
    int64_t steps;
};

static void result_free(void *result)
{
    if (result)
        free(((script_result *)result)->message);
    free(result);
}

static void memo_done(void *value)
{
    script_memo *memo = value;
    json_decref(memo->by_kind);
    sl_map_done(&memo->results, result_free);
}

SL_MEMO_SLOT(memo_of, script_memo, memo_done)

static const json_t *argocd_cm_scripts(app_context *app)
{
    struct app_script_pass *state = app->scripts;
    if (!state->table) {
        state->table = sl_pack(app->pass, "{}");
        /* A key that cannot be read is already a ComparisonError: see ../settings.h. */
        app_scripts_add_argocd_cm(app->pass->arena, state->table, state->data, NULL);
    }
    return state->table;
}

static script_memo *current_memo(app_context *app)
{
    script_memo *memo = memo_of(app->pass);
    if (app->scripts)
        return memo;
    app->scripts = SL_NEW(app->pass->arena, struct app_script_pass, 1);
    app->scripts->data = sl_argocd_cm(app->pass);
    uint64_t version = app_scripts_version(app->scripts->data);
    if (!memo->by_kind || memo->version != version) {
        memo_done(memo);
        *memo = (script_memo){version, .by_kind = json_object()};
    }
    return memo;
}

static const json_t *script_of(app_context *app, const app_resource *resource)
{
    sl_pass *pass = app->pass;
    script_memo *memo = current_memo(app);
    if (!memo->version && !pass->settings->health_scripts)
        return NULL;
    const char *kind = sl_sprintf(pass, "%s/%s", resource->group, resource->id.kind);
    if (!json_object_get(memo->by_kind, kind)) {
        json_t *script =
            app_script_for(pass->arena, argocd_cm_scripts(app), pass->settings->health_scripts,
                           resource->group, resource->id.kind);
        json_object_set(memo->by_kind, kind, script ? script : json_null());
    }
    return sl_json_at(memo->by_kind, kind);
}

static uint64_t basis_of(sl_pass *pass, const app_resource *resource)
{
    const char *uid =
        sl_sprintf(pass, "%s %s", resource->id.api_version, sl_or(sl_uid(resource->live), ""));
    return sl_hash(SL_HASH_SEED, uid) + sl_version(resource->live);
}

/* Returns NULL, with *ret set, if the script cannot be run in this pass. */
static script_result *run(app_context *app, const app_resource *resource, const json_t *script,
                          app_health *ret)
{
    sl_pass *pass = app->pass;
    const char *error = NULL;
    const json_t *object = app_resource_whole(app, resource, NULL, &error);
    *ret = (app_health){error ? APP_HEALTH_UNKNOWN : APP_PROGRESSING, error};
    if (!object)
        return NULL;
    if (app->scripts->steps >= STEPS_PER_PASS) {
        app->busy = true;
        sl_wake_at(pass, pass->now_ms);
        return NULL;
    }

    sl_script_output output;
    app_health health = app_script_judge(pass->arena, script, object, pass->now_ms, &output);
    app->scripts->steps += output.steps;
    script_result *result = sl_alloc(sizeof *result);
    *result = (script_result){basis_of(pass, resource),
                              output.read_clock ? pass->now_ms + CLOCK_RESULT_MS : INT64_MAX,
                              health.status, sl_strdup(health.message)};
    result_free(sl_map_put(&memo_of(pass)->results, resource->key, result));
    return result;
}

void app_scripted_health(app_context *app, const app_resource *resource, app_health *ret)
{
    sl_pass *pass = app->pass;
    const json_t *script = script_of(app, resource);
    if (!script)
        return;
    script_result *result = sl_map_get(&memo_of(pass)->results, resource->key);
    if (!result || result->basis != basis_of(pass, resource) || result->until_ms <= pass->now_ms)
        result = run(app, resource, script, ret);
    if (!result)
        return;
    result->used = true;
    if (result->until_ms != INT64_MAX)
        sl_wake_at(pass, result->until_ms);
    *ret = (app_health){result->status, sl_arena_strdup(pass->arena, result->message),
                        .may_be_stale = true};
}

void app_scripts_retain(app_context *app)
{
    script_memo *memo = memo_of(app->pass);
    SL_MAP_EACH (entry, &memo->results) {
        script_result *result = entry->value;
        if (result->used)
            result->used = false;
        else
            result_free(sl_map_remove(&memo->results, entry->key));
    }
}
