#include "source/render/kustomization.h"

#include <string.h>
#include <strings.h>

#include "domain/remote_resource.h"

/* A list may stand for any part of a path. */
static const struct loader {
    const char *key, *member;
    sl_reference_role role;
} loaders[] = {
    {"resources", NULL, SL_REFERS_TO_RESOURCE},
    {"bases", NULL, SL_REFERS_TO_RESOURCE},
    {"components", NULL, SL_REFERS_TO_COMPONENT},
    {"generators", NULL, SL_REFERS_TO_PLUGIN},
    {"transformers", NULL, SL_REFERS_TO_PLUGIN},
    {"validators", NULL, SL_REFERS_TO_PLUGIN},
    {"crds", NULL, SL_REFERS_TO_FILE},
    {"configurations", NULL, SL_REFERS_TO_FILE},
    {"patchesStrategicMerge", NULL, SL_REFERS_TO_FILE},
    {"patches", "path", SL_REFERS_TO_FILE},
    {"patchesJson6902", "path", SL_REFERS_TO_FILE},
    {"replacements", "path", SL_REFERS_TO_FILE},
    {"openapi", "path", SL_REFERS_TO_FILE},
    {"configMapGenerator", "env", SL_REFERS_TO_FILE},
    {"configMapGenerator", "envs", SL_REFERS_TO_FILE},
    {"configMapGenerator", "files", SL_REFERS_TO_KEYED_FILE},
    {"secretGenerator", "env", SL_REFERS_TO_FILE},
    {"secretGenerator", "envs", SL_REFERS_TO_FILE},
    {"secretGenerator", "files", SL_REFERS_TO_KEYED_FILE},
};

const char *sl_kustomization_in(const sl_tree *tree, const char *folder)
{
    const char *const *name =
        SL_STRINGS("kustomization.yaml", "kustomization.yml", "Kustomization");
    for (; *name; name++)
        if (sl_tree_has(tree, folder, *name))
            return sl_tree_join(tree, folder, *name);
    return NULL;
}

json_t *sl_kustomization_get(const json_t *object, const char *key)
{
    const char *name;
    json_t *member, *found = NULL;
    json_object_foreach ((json_t *)object, name, member)
        if (strcasecmp(name, key) == 0 && !json_is_null(member))
            found = member;
    return found;
}

void sl_kustomization_remove(json_t *object, const char *key)
{
    const char *name;
    json_t *member;
    void *next;
    json_object_foreach_safe (object, next, name, member)
        if (strcasecmp(name, key) == 0)
            json_object_del(object, name);
}

json_t *sl_kustomization_list(json_t *object, const char *key)
{
    if (!json_is_array(sl_kustomization_get(object, key))) {
        sl_kustomization_remove(object, key);
        json_object_set_new(object, key, json_array());
    }
    return sl_kustomization_get(object, key);
}

/* ---- References. */

typedef struct search {
    sl_arena *arena;
    const struct loader *loader;
    sl_references *found;
    sl_error *err;
} search;

static void add_reference(const search *self, json_t *value, const char *field)
{
    const char *text = sl_arena_strdup(self->arena, json_string_value(value));
    sl_reference reference = {self->loader->role, field, text, .value = value};
    if (reference.role == SL_REFERS_TO_KEYED_FILE) {
        const char *equals = sl_is_file_url(text) ? NULL : strchr(text, '='),
                   *slash = strrchr(text, '/');
        reference.target = equals ? equals + 1 : text;
        reference.key = equals  ? sl_arena_strndup(self->arena, text, (size_t)(equals - text))
                        : slash ? slash + 1
                                : text;
    }
    *SL_PUSH(self->arena, *self->found) = reference;
}

/* Go would take some other letters for ASCII ones, and so load what no reference here shows. */
static int check_key(const char *key, sl_error *err)
{
    for (const char *at = key; *at; at++)
        if ((unsigned char)*at >= 0x80)
            return sl_error_set(err, -EINVAL, "\"%.200s\" is not a field of a kustomization", key);
    return 0;
}

static int find(const search *self, json_t *value, const char *member, const char *field)
{
    if (!member && json_string_length(value) > 0)
        add_reference(self, value, field);
    int r = 0;
    for (size_t i = 0; r == 0 && i < json_array_size(value); i++)
        r = find(self, json_array_get(value, i), member,
                 sl_arena_format(self->arena, "%s[%zu]", field, i));

    if (!member)
        return r;

    const char *key;
    json_t *inner;
    json_object_foreach (value, key, inner) {
        r = r < 0 ? r : check_key(key, self->err);
        if (r == 0 && strcasecmp(key, member) == 0)
            r = find(self, inner, NULL, sl_arena_format(self->arena, "%s.%s", field, key));
    }
    return r;
}

int sl_kustomization_references(sl_arena *arena, json_t *kustomization, sl_references *ret,
                                sl_error *err)
{
    const char *key;
    json_t *value;
    json_object_foreach (kustomization, key, value) {
        int r = check_key(key, err);
        for (size_t i = 0; r == 0 && i < SL_COUNT(loaders); i++)
            if (strcasecmp(key, loaders[i].key) == 0)
                r = find(&(search){arena, &loaders[i], ret, err}, value, loaders[i].member,
                         sl_arena_strdup(arena, key));
        if (r < 0)
            return r;
    }
    return 0;
}

void sl_reference_redirect(sl_arena *arena, const sl_reference *reference, const char *path)
{
    json_string_set(reference->value,
                    reference->key ? sl_arena_format(arena, "%s=%s", reference->key, path) : path);
}
