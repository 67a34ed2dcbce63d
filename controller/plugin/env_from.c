#include "plugin/env_from.h"

#include <string.h>

#include "base/encode.h"
#include "base/json.h"
#include "base/text.h"

#define MAX_VARIABLE_BYTES (128 * SL_KIB - 1) /* Linux takes no more */

/* Returns what is wrong, or NULL. */
static const char *read_secret(sl_arena *arena, const sl_env_source *source, json_t *data,
                               sl_strings *env)
{
    sl_strings keys = {0};
    const char *name;
    json_t *encoded;
    json_object_foreach (data, name, encoded)
        *SL_PUSH(arena, keys) = name;
    sl_sort(keys);
    SL_EACH (key, keys) {
        size_t length = 0;
        const char *value = sl_arena_own(arena, sl_base64_decode(sl_json_str(data, *key), &length));
        const char *variable =
            sl_arena_format(arena, "%s%s=%s", source->prefix, *key, sl_or(value, ""));
        const char *problem = strlen(sl_or(value, "")) != length      ? "holds a zero byte"
                              : strlen(variable) > MAX_VARIABLE_BYTES ? "is larger than 128 KiB"
                                                                      : NULL;
        if (problem)
            return sl_arena_format(arena,
                                   "envFrom: key \"%s\" of Secret \"%s\" %s, so it cannot be a "
                                   "variable",
                                   *key, source->secret, problem);
        *SL_PUSH(arena, *env) = variable;
    }
    return NULL;
}

void sl_env_from_read(sl_arena *arena, sl_plugin_spec *entry, sl_find_secret_fn *find,
                      void *userdata)
{
    sl_strings env = {0};
    const char *problem = NULL;
    for (size_t i = 0; i < entry->env_from.count && !problem && !entry->disabled; i++) {
        const sl_env_source *source = &entry->env_from.items[i];
        json_auto_t *secret = find ? find(source->secret, userdata) : NULL;
        if (secret)
            problem = read_secret(arena, source, sl_json_at(secret, "data"), &env);
        else if (!source->optional)
            problem = sl_arena_format(
                arena, "envFrom: there is no Secret \"%s\" in the controller's namespace",
                source->secret);
    }
    entry->env_problem = problem;
    entry->secret_env = problem ? (sl_strings){0} : env;
}

json_t *sl_env_from_secrets(sl_arena *arena, const sl_plugin_spec *entry)
{
    json_t *all = sl_arena_json(arena, json_array());
    for (size_t i = 0; entry && i < entry->secret_env.count; i++)
        json_array_append_new(all, sl_json_text(strchr(entry->secret_env.items[i], '=') + 1));
    return all;
}

json_t *sl_env_from_variables(sl_arena *arena, const sl_plugin_spec *entry)
{
    json_t *all = sl_arena_json(arena, json_object());
    for (size_t i = 0; entry && i < entry->secret_env.count; i++) {
        const char *variable = entry->secret_env.items[i];
        size_t length = strcspn(variable, "=");
        json_object_set_new(all, sl_arena_strndup(arena, variable, length),
                            sl_json_text(variable + length + 1));
    }
    return all;
}

bool sl_env_from_takes_away(const sl_plugin_spec *entry, const sl_plugin_spec *old)
{
    SL_EACH (before, old->secret_env) {
        bool kept = false;
        SL_EACH (now, entry->secret_env)
            kept |= strncmp(*before, *now, strcspn(*before, "=") + 1) == 0;
        if (!kept)
            return true;
    }
    return false;
}
