#include "api/meta.h"
#include "base/text.h"
#include "cli/health_scripts.h"
#include "cli/manifests.h"
#include "cli/subcommands.h"
#include "io/file.h"
#include "plan/application/discovery.h"
#include "plan/application/health/check.h"
#include "plan/application/health/script.h"

typedef struct health_trial {
    sl_arena *arena;
    const json_t *folder;
    json_t *argocd_cm;
    bool as_json, any_unknown;
} health_trial;

static int read_argocd_cm(health_trial *trial, const char *path, sl_error *err)
{
    json_t *objects = NULL;
    int r = sl_manifests_read(trial->arena, path, &objects, err);
    if (r < 0)
        return r;
    if (json_array_size(objects) != 1 || !sl_json_at(json_array_get(objects, 0), "data"))
        return sl_error_set(err, -EINVAL, "%s: it must hold one ConfigMap, with `data`", path);
    r = app_scripts_add_argocd_cm(trial->arena, trial->argocd_cm,
                                  sl_json_at(json_array_get(objects, 0), "data"), err);
    return r < 0 ? sl_error_wrap(err, r, "%s", path) : 0;
}

static void print_text(sl_arena *arena, const json_t *object, app_health health, const char *script)
{
    const char *namespace = sl_or(sl_namespace(object), "");
    const char *status = sl_or(app_health_name(health.status), "no health");
    if (health.grace_ms)
        status = sl_arena_format(arena, "%s if it lasts %s", status,
                                 sl_duration_format(health.grace_ms).text);
    if (!sl_empty(health.message))
        status = sl_arena_format(arena, "%s: %s", status, health.message);
    if (script && health.status != APP_HEALTH_UNKNOWN)
        status = sl_arena_format(arena, "%s (by %s)", status, script);
    sl_print_escaped("%s %s%s%s: %s\n", sl_json_str(object, "kind"), namespace,
                     *namespace ? "/" : "", sl_or(sl_name(object), ""), status);
}

static void print_json(sl_arena *arena, const json_t *object, app_health health, const char *script)
{
    json_t *line = sl_arena_json(arena, json_object());
    sl_json_set_str(line, "kind", sl_json_str(object, "kind"));
    sl_json_set_str(line, "namespace", sl_namespace(object));
    sl_json_set_str(line, "name", sl_name(object));
    sl_json_set_str(line, "status", app_health_name(health.status));
    sl_json_set_str(line, "message", health.message);
    sl_json_set_int(line, "graceSeconds", health.grace_ms / SL_SECOND);
    sl_json_set_str(line, "script", script);
    sl_print_json(line);
}

static void judge(health_trial *trial, const json_t *object)
{
    SL_AUTO_ARENA arena = {0};
    app_health health = app_health_of(&arena, object);
    const json_t *script = NULL;
    if (app_script_may_judge(&arena, object, health))
        script = app_script_for(&arena, trial->argocd_cm, trial->folder,
                                app_group_of(&arena, sl_json_str(object, "apiVersion")),
                                sl_json_str(object, "kind"));
    sl_script_output output;
    if (script)
        health = app_script_judge(&arena, script, object, sl_now_ms(), &output);
    trial->any_unknown |= health.status == APP_HEALTH_UNKNOWN;
    (trial->as_json ? print_json : print_text)(&arena, object, health, sl_json_str(script, "name"));
}

static int judge_file(health_trial *trial, const char *path, sl_error *err)
{
    json_t *objects = NULL;
    int r = sl_manifests_read(trial->arena, path, &objects, err);
    SL_JSON_EACH (object, objects) {
        if (!sl_json_str(object, "apiVersion") || !sl_json_str(object, "kind"))
            return sl_error_set(err, -EINVAL, "%s: object %zu needs apiVersion and kind", path,
                                object_index + 1);
        judge(trial, object);
    }
    return r;
}

static int run(const sl_args *args)
{
    health_trial trial = {args->arena, .argocd_cm = sl_arena_json(args->arena, json_object())};
    if (sl_arg_output(args, &trial.as_json) != SL_EXIT_OK)
        return SL_EXIT_MISUSE;
    if (sl_read_health_scripts(args, &trial.folder) != SL_EXIT_OK)
        return SL_EXIT_FAILED;
    sl_error err;
    if (sl_arg(args, "argocd-cm") && read_argocd_cm(&trial, sl_arg(args, "argocd-cm"), &err) < 0)
        return sl_fail("%s", err.text);
    SL_EACH (path, args->operands)
        if (judge_file(&trial, *path, &err) < 0)
            return sl_fail("%s", err.text);
    return trial.any_unknown ? SL_EXIT_FAILED : SL_EXIT_OK;
}

const sl_subcommand sl_health_command = {
    .name = "health",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Print the health of the objects in files, to try a check; needs no cluster",
    .examples = "kubectl get certificates -o yaml | sluice health -\n"
                "sluice health --health-scripts checks topic.yaml\n",
    .flags =
        (const sl_flag[]){
            SL_HEALTH_SCRIPTS_FLAG,
            {"argocd-cm", 0, "FILE", "The ConfigMap argocd-cm, for its Lua health checks"},
            {"output", 'o', "FORMAT", "text, or json for a line of JSON for each object", "text"},
            {0},
        },
    .run = run,
};
