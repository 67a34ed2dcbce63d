#include "model/project.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/glob.h"

#define DEFAULT_PROJECT "default"

const char *sl_project_name(const json_t *spec)
{
    return sl_or(sl_json_str(spec, "project"), DEFAULT_PROJECT);
}

int sl_project_deny(const sl_project *project, const char *list, const char *what, const char *name,
                    sl_error *err)
{
    return sl_error_set(err, -EPERM, "AppProject %s: spec.%s does not allow %s %s", project->name,
                        list, what, name);
}

int sl_project_read(sl_pass *pass, const char *name, const char *namespace, sl_project *ret,
                    sl_error *err)
{
    *ret = (sl_project){name};
    sl_ref ref = sl_at_home(pass, &sl_kind_app_project, name);
    const sl_object *object = sl_get(pass, ref);
    if (!object && sl_equal(name, DEFAULT_PROJECT))
        return 0;
    if (!object)
        return sl_error_set(err, -ENOENT, "there is no AppProject %s in the namespace %s", name,
                            ref.namespace);
    ret->spec = sl_json_ensure(object->json, "spec");

    if (sl_equal(namespace, ref.namespace))
        return 0;
    SL_JSON_EACH (pattern, sl_json_at(ret->spec, "sourceNamespaces"))
        if (sl_glob_match(json_string_value(pattern), namespace))
            return 0;
    return sl_project_deny(ret, "sourceNamespaces", "Applications in", namespace, err);
}

int sl_project_of_template(sl_pass *pass, const json_t *spec, sl_project *ret, sl_error *err)
{
    const char *name = sl_project_name(spec), *namespace = pass->self->ref.namespace;
    bool varies = strstr(name, "{{");
    if (varies && sl_equal(namespace, pass->settings->home_namespace)) {
        *ret = (sl_project){0};
        return 0;
    }
    return sl_project_read(pass, varies ? DEFAULT_PROJECT : name, namespace, ret, err);
}

json_t *sl_project_source_repos(sl_arena *arena, const sl_project *project)
{
    json_t *patterns = sl_json_at(project->spec, "sourceRepos");
    return project->spec && !patterns ? sl_arena_pack(arena, "[]") : patterns;
}

/* One repository has many spellings, and a rule that denies it must catch them all. */
static const char *normal_url(sl_arena *arena, const char *url)
{
    char *text = sl_lower(sl_arena_strdup(arena, sl_or(sl_after(url, "oci://"), sl_or(url, ""))));
    while (sl_ends_with(text, "/"))
        text[strlen(text) - 1] = '\0';
    if (sl_ends_with(text, ".git"))
        text[strlen(text) - strlen(".git")] = '\0';
    return text;
}

bool sl_source_repos_allow(sl_arena *arena, const json_t *patterns, const char *url)
{
    if (!patterns)
        return true;
    url = normal_url(arena, url);
    /* The server would resolve these, and so leave the folder that a pattern names. */
    bool climbs = strstr(url, "/..") || strstr(url, "%2e"), allowed = false;
    SL_JSON_EACH (entry, patterns) {
        const char *denied = sl_after(json_string_value(entry), "!");
        const char *pattern = normal_url(arena, denied ? denied : json_string_value(entry));
        bool matches = sl_equal(pattern, "*") || sl_glob_match_path(pattern, url);
        if (denied && matches)
            return false;
        allowed |= denied || matches;
    }
    return allowed && !climbs;
}
