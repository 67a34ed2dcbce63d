#include "domain/plugin_config.h"

#include <string.h>
#include <strings.h>

#include "api/meta.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/secret.h"
#include "lang/outputs.h"
#include "lang/template.h"
#include "pass/effect.h"

typedef struct walk {
    sl_arena *arena;
    json_t *pending;
    bool has_secrets; /* a metric gets its Secrets through arguments instead */
} walk;

static const char *member_path(sl_arena *arena, const char *path, const char *member)
{
    return sl_arena_format(arena, "%s%s%s", path, *path && *member && *member != '[' ? "." : "",
                           member);
}

static json_t *mark_pending(const walk *w, json_t *value, const char *path)
{
    if (w->has_secrets && sl_secret_reference(value))
        value = sl_arena_pack(w->arena, "s", "{{secretKeyRef}}");
    if (json_is_string(value) && strstr(json_string_value(value), "{{"))
        json_array_append_new(w->pending, sl_json_text(path));

    json_t *copy = sl_arena_json(w->arena, json_copy(value)), *member;
    SL_JSON_EACH (item, value)
        json_array_set(
            copy, item_index,
            mark_pending(w, item, sl_arena_format(w->arena, "%s[%zu]", path, item_index)));
    const char *key;
    json_object_foreach (value, key, member)
        json_object_set(copy, key, mark_pending(w, member, member_path(w->arena, path, key)));
    return copy;
}

json_t *sl_validate_request(sl_arena *arena, const json_t *object, const char *service,
                            const char *plugin, json_t *config)
{
    json_t *request = sl_arena_pack(arena, "{s:{s:s*, s:s*, s:s*}, s:s}", "resource", "kind",
                                    sl_json_str(object, "kind"), "namespace", sl_namespace(object),
                                    "name", sl_name(object), "plugin_name", plugin);
    walk w = {arena, sl_arena_pack(arena, "[]"), sl_equal(service, SL_STEP_SERVICE)};
    if (config)
        sl_json_set_str(request, "config_json",
                        sl_arena_own(arena, sl_json_dump(mark_pending(&w, config, ""))));
    sl_json_set(request, "pending", w.pending);
    return request;
}

/* A pending value may turn out to be a list or a mapping, or be the whole config. */
static bool is_about_pending_value(const json_t *request, const json_t *problem)
{
    const char *field = sl_or(sl_json_str(problem, "field"), "");
    SL_JSON_EACH (path, sl_json_at(request, "pending")) {
        const char *rest = sl_skip_prefix(field, json_string_value(path));
        if (rest &&
            (*rest ? rest == field || strchr(".[", *rest) : !sl_json_bool(problem, "unknown_key")))
            return true;
    }
    return false;
}

sl_strings sl_validate_problems(sl_arena *arena, const json_t *request, const json_t *response,
                                const char *prefix)
{
    sl_strings problems = {0};
    SL_JSON_EACH (problem, sl_json_at(response, "problems")) {
        const char *fallback = sl_json_bool(problem, "unknown_key") ? "unknown key" : "is refused";
        if (!is_about_pending_value(request, problem))
            *SL_PUSH(arena, problems) = sl_arena_format(
                arena, "%s: %s",
                member_path(arena, prefix, sl_or(sl_json_str(problem, "field"), "")),
                sl_or(sl_json_str(problem, "message"), fallback));
    }
    return problems;
}

static bool has_misspelt_output(sl_arena *arena, const char *text)
{
    for (const char *at = text; at && (at = strstr(at, "{{")); at += 2) {
        sl_output_tag tag;
        if (strncasecmp(at + 2 + strspn(at + 2, " "), "output", strlen("output")) == 0 &&
            !(sl_output_tag_find(arena, at, &tag) && tag.start == at))
            return true;
    }
    return false;
}

static void inspect(sl_arena *arena, json_t *value, const char *path, sl_config_findings *findings)
{
    const json_t *reference = sl_secret_reference(value);
    if (reference) {
        if (sl_empty(sl_json_str(reference, "name")) || sl_empty(sl_json_str(reference, "key")))
            *SL_PUSH(arena, findings->faults) =
                sl_arena_format(arena, "%s.secretKeyRef: needs a name and a key", path);
        return;
    }
    if (has_misspelt_output(arena, json_string_value(value)))
        *SL_PUSH(arena, findings->warnings) = sl_arena_format(
            arena, "%s: is sent as it is; an output is written {{outputs.NAME}}", path);

    SL_JSON_EACH (item, value)
        inspect(arena, item, sl_arena_format(arena, "%s[%zu]", path, item_index), findings);
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member) {
        if (strcasecmp(key, "secretKeyRef") == 0)
            *SL_PUSH(arena, findings->warnings) = sl_arena_format(
                arena,
                "%s.%s: is sent as it is; a Secret is read for a secretKeyRef that is the only key",
                path, key);
        inspect(arena, member, member_path(arena, path, key), findings);
    }
}

sl_config_findings sl_config_findings_of(sl_arena *arena, json_t *config, const char *prefix)
{
    sl_config_findings findings = {0};
    inspect(arena, config, prefix, &findings);
    return findings;
}

json_t *sl_validate_metric_config(sl_arena *arena, const sl_analysis_metric *metric, json_t *args)
{
    json_t *written = sl_analysis_provider_config(metric, metric->written), *filled = NULL;
    if (!written ||
        sl_template_render_json(written, args, (sl_template_options){0}, &filled, NULL) < 0)
        return written;
    return sl_arena_json(arena, filled);
}
