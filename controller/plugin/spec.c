#include "plugin/spec.h"

#include "base/text.h"
#include "lang/glob.h"

bool sl_plugin_specs_have(const sl_plugin_specs *entries, const sl_plugin_kind *kind,
                          const char *name)
{
    SL_EACH (entry, *entries)
        if (entry->kind == kind && sl_equal(entry->name, name))
            return true;
    return false;
}

int sl_plugin_spec_allows(const sl_plugin_spec *entry, const char *namespace, sl_error *err)
{
    if (entry->any_namespace || entry->disabled || !namespace)
        return 0;
    SL_EACH (pattern, entry->namespaces)
        if (sl_glob_match(*pattern, namespace))
            return 0;
    return sl_error_set(
        err, -EPERM,
        "namespace %s may not use it: add that to the plugin's `namespaces` in the ConfigMap",
        namespace);
}

sl_plugin_spec sl_plugin_spec_copy(sl_arena *arena, const sl_plugin_spec *entry)
{
    sl_plugin_spec copy = *entry;
    copy.name = sl_arena_strdup(arena, entry->name);
    copy.location = sl_arena_strdup(arena, entry->location);
    copy.sha256 = sl_arena_strdup(arena, entry->sha256);
    copy.header_secrets = sl_strings_copy(arena, entry->header_secrets);
    copy.args = sl_strings_copy(arena, entry->args);
    copy.env = sl_strings_copy(arena, entry->env);
    copy.env_from = (sl_env_sources){0};
    SL_EACH (source, entry->env_from)
        *SL_PUSH(arena, copy.env_from) =
            (sl_env_source){sl_arena_strdup(arena, source->secret),
                            sl_arena_strdup(arena, source->prefix), source->optional};
    copy.secret_env = sl_strings_copy(arena, entry->secret_env);
    copy.env_problem = sl_arena_strdup(arena, entry->env_problem);
    copy.namespaces = sl_strings_copy(arena, entry->namespaces);
    return copy;
}

static bool same_strings(sl_strings a, sl_strings b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (!sl_equal(a.items[i], b.items[i]))
            return false;
    return a.count == b.count;
}

bool sl_plugin_spec_same_process(const sl_plugin_spec *a, const sl_plugin_spec *b)
{
    return a->source == b->source && sl_equal(a->location, b->location) &&
           sl_equal(a->sha256, b->sha256) && same_strings(a->args, b->args) &&
           same_strings(a->env, b->env) && a->disabled == b->disabled &&
           same_strings(a->secret_env, b->secret_env) && sl_equal(a->env_problem, b->env_problem) &&
           a->memory_bytes == b->memory_bytes && a->isolate == b->isolate;
}
