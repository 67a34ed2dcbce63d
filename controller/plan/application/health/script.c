#include "plan/application/health/script.h"

#include <string.h>

#include "base/text.h"
#include "base/yaml.h"
#include "domain/argocd_cm.h"
#include "lang/glob.h"

#define OLD_KEY "resource.customizations"
#define KEY_PREFIX OLD_KEY ".health."
#define MAX_MESSAGE_BYTES 1024

void app_scripts_add(json_t *table, const char *pattern, const char *name, const char *source)
{
    if (!sl_empty(source))
        json_object_set_new(
            table, pattern,
            json_pack("{s:o, s:o}", "name", sl_json_text(name), "source", sl_json_text(source)));
}

static int add_old_key(sl_arena *arena, json_t *table, const char *text, sl_error *err)
{
    json_auto_t *entries = NULL;
    int r = sl_yaml_parse(text, strlen(text), &entries, err);
    if (r == 0 && !json_is_object(entries) && !json_is_null(entries))
        r = sl_error_set(err, -EINVAL, "it must map each GROUP/KIND to its settings");
    if (r < 0)
        return sl_error_wrap(err, r, OLD_KEY);
    const char *pattern;
    json_t *entry;
    json_object_foreach (entries, pattern, entry)
        app_scripts_add(table, pattern, sl_arena_format(arena, "%s in " SL_ARGOCD_CM, pattern),
                        sl_json_str(entry, "health.lua"));
    return 0;
}

int app_scripts_add_argocd_cm(sl_arena *arena, json_t *table, const json_t *data, sl_error *err)
{
    int r = add_old_key(arena, table, sl_or(sl_json_str(data, OLD_KEY), ""), err);
    const char *key;
    json_t *source;
    json_object_foreach ((json_t *)data, key, source) {
        const char *kind = sl_skip_prefix(key, KEY_PREFIX);
        if (kind)
            app_scripts_add(
                table,
                sl_equal(kind, "all") ? "*/*" : sl_arena_own(arena, sl_replace_all(kind, "_", "/")),
                sl_arena_format(arena, "%s in " SL_ARGOCD_CM, kind), json_string_value(source));
    }
    return r;
}

uint64_t app_scripts_version(const json_t *data)
{
    uint64_t version = 0;
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)data, key, value)
        if (sl_equal(key, OLD_KEY) || sl_skip_prefix(key, KEY_PREFIX))
            version += sl_hash(sl_hash(SL_HASH_SEED, key), sl_or(json_string_value(value), ""));
    return version;
}

static json_t *best_match(const json_t *table, const char *name)
{
    const char *pattern, *best = "";
    json_t *script;
    if (json_object_get(table, name))
        return json_object_get(table, name);
    json_object_foreach ((json_t *)table, pattern, script) {
        bool is_better = strlen(pattern) == strlen(best) ? strcmp(pattern, best) < 0
                                                         : strlen(pattern) > strlen(best);
        if (is_better && strpbrk(pattern, "*?[{") && sl_glob_match(pattern, name))
            best = pattern;
    }
    return *best ? json_object_get(table, best) : NULL;
}

json_t *app_script_for(sl_arena *arena, const json_t *argocd_cm, const json_t *folder,
                       const char *group, const char *kind)
{
    const char *name = sl_empty(group) ? kind : sl_arena_format(arena, "%s/%s", group, kind);
    if (sl_equal(name, "Secret"))
        return NULL;
    json_t *script = best_match(argocd_cm, name);
    return script ? script : best_match(folder, name);
}

app_health app_script_judge(sl_arena *arena, const json_t *script, const json_t *object,
                            int64_t now_ms, sl_script_output *ret_output)
{
    sl_error why;
    sl_script_input input = {sl_json_str(script, "source"), object, now_ms};
    int r = sl_script_run(arena, input, ret_output, &why);
    if (r == 0 && json_object_size(ret_output->fields) == 0)
        return (app_health){APP_HEALTH_NONE};

    const char *status = sl_json_str(ret_output->fields, "status");
    if (r == 0 && app_health_named(status) == APP_HEALTH_NONE)
        r = sl_error_set(&why, -EINVAL,
                         "its status \"%.40s\" is not Healthy, Progressing, Suspended, Missing, "
                         "Degraded or Unknown",
                         sl_or(status, ""));
    if (r < 0)
        return (app_health){APP_HEALTH_UNKNOWN,
                            sl_arena_format(arena, "the health check %s: %s",
                                            sl_json_str(script, "name"), why.text)};
    const char *message = sl_or(sl_json_str(ret_output->fields, "message"), "");
    return (app_health){app_health_named(status), sl_arena_clip(arena, message, MAX_MESSAGE_BYTES),
                        .may_be_stale = true};
}
