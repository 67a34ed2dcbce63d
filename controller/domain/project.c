#include "domain/project.h"

#include <string.h>

#include "base/encode.h"
#include "base/json.h"
#include "base/text.h"
#include "lang/address.h"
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
    sl_ref ref = sl_ref_in_controller_namespace(pass, &sl_kind_app_project, name);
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

static const char *replace(sl_arena *arena, const char *text, const char *from, const char *to)
{
    while (strstr(text, from))
        text = sl_arena_own(arena, sl_replace_all(text, from, to));
    return text;
}

/* The URL without its login or the port that its scheme implies. A pattern that is no address
 * stays as it is. */
static const char *plain_url(sl_arena *arena, const char *url)
{
    sl_address address;
    if (sl_address_parse(arena, url, &address, NULL) < 0)
        return url;
    const char *implied = sl_equal(address.scheme, "http")  ? ":80"
                          : sl_equal(address.scheme, "ssh") ? ":22"
                                                            : ":443";
    if (!sl_ends_with(address.host, implied))
        return address.text;
    const char *port = strcasestr(address.text, address.host) + strlen(address.hostname);
    return sl_arena_format(arena, "%.*s%s", (int)(port - address.text), address.text,
                           port + strlen(implied));
}

/* One repository has many spellings, and a rule that denies it must catch them all. */
static const char *normal_url(sl_arena *arena, const char *url)
{
    url = plain_url(arena, sl_or(sl_skip_prefix(url, "oci://"), sl_or(url, "")));
    url = sl_arena_own(arena, sl_url_unescape(url, strlen(url)));
    return sl_address_fold(arena, replace(arena, replace(arena, url, "/./", "/"), "//", "/"));
}

bool sl_source_repos_allow(sl_arena *arena, const json_t *patterns, const char *url)
{
    if (!patterns)
        return true;
    /* The server would resolve "..", and so leave the folder that a pattern allows. */
    bool climbs = strstr(sl_or(url, ""), "/..") || strcasestr(sl_or(url, ""), "%2e"),
         allowed = false;
    url = normal_url(arena, url);
    SL_JSON_EACH (entry, patterns) {
        const char *denied = sl_skip_prefix(json_string_value(entry), "!");
        const char *pattern = normal_url(arena, denied ? denied : json_string_value(entry));
        bool matches = sl_equal(pattern, "*") || sl_glob_match_path(pattern, url);
        if (denied && matches)
            return false;
        allowed |= denied || matches;
    }
    return allowed && !climbs;
}
