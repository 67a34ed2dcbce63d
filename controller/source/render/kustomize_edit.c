/* A source's `kustomize` options, as changes to its kustomization. */

#include "base/json.h"
#include "base/text.h"
#include "domain/source_tool.h"
#include "lang/image.h"
#include "source/render/kustomization.h"

/* Takes over `entry`, which replaces any of the same name. */
static void put_named(json_t *list, json_t *entry)
{
    json_t *old = sl_json_find(list, "name", sl_json_str(entry, "name"));
    SL_JSON_EACH (element, list)
        if (element == old) {
            json_array_set_new(list, element_index, entry);
            return;
        }
    json_array_append_new(list, entry);
}

static json_t *image_entry(const sl_tree *tree, const char *text)
{
    sl_image image = sl_image_parse(tree->arena, sl_tree_expand(tree, text));
    return json_pack("{s:s, s:s*, s:s*, s:s*}", "name", image.name, "newName", image.new_name,
                     "newTag", image.tag, "digest", image.digest);
}

/* Adds the source's map of that name to `into`. */
static int add_pairs(const sl_tree *tree, json_t *into, const json_t *kustomization,
                     const char *map, const char *force, sl_error *err)
{
    const json_t *options = sl_json_at(tree->spec, "kustomize");
    const char *key;
    json_t *value;
    json_object_foreach (sl_json_at(options, map), key, value) {
        if (sl_json_at(kustomization, map, key) && !sl_json_bool(options, force))
            return sl_error_set(err, -EEXIST,
                                "kustomize.%s: the kustomization has %.200s too; set %s to "
                                "replace it",
                                map, key, force);
        json_object_del(sl_json_at(kustomization, map), key);
        const char *text = sl_or(json_string_value(value), "");
        bool expands =
            sl_equal(map, "commonLabels") || sl_json_bool(options, "commonAnnotationsEnvsubst");
        json_object_set_new(into, key, json_string(expands ? sl_tree_expand(tree, text) : text));
    }
    return 0;
}

static int add_metadata(const sl_tree *tree, json_t *kustomization, sl_error *err)
{
    const json_t *options = sl_json_at(tree->spec, "kustomize");
    json_auto_t *labels = json_object();
    int r = add_pairs(tree, labels, kustomization, "commonLabels", "forceCommonLabels", err);
    if (r < 0)
        return r;
    if (json_object_size(labels) > 0)
        json_array_append_new(sl_kustomization_list(kustomization, "labels"),
                              json_pack("{s:O, s:b, s:b}", "pairs", labels, "includeSelectors",
                                        !sl_json_bool(options, "labelWithoutSelector"),
                                        "includeTemplates",
                                        sl_json_bool(options, "labelIncludeTemplates")));
    return add_pairs(tree, sl_json_ensure(kustomization, "commonAnnotations"), kustomization,
                     "commonAnnotations", "forceCommonAnnotations", err);
}

static int64_t count_of(const json_t *replicas)
{
    int64_t count = sl_json_int(replicas, "count");
    if (sl_json_str(replicas, "count"))
        sl_parse_int(sl_json_str(replicas, "count"), &count);
    return count;
}

static int edit(const sl_tree *tree, json_t *kustomization, sl_error *err)
{
    const json_t *options = sl_json_at(tree->spec, "kustomize");
    for (const char *const *key = SL_STRINGS("namePrefix", "nameSuffix", "namespace"); *key; key++)
        if (!sl_empty(sl_json_str(options, *key)))
            sl_json_set(kustomization, *key, sl_json_at(options, *key));
    SL_JSON_EACH (image, sl_json_at(options, "images"))
        put_named(sl_kustomization_list(kustomization, "images"),
                  image_entry(tree, json_string_value(image)));
    SL_JSON_EACH (replicas, sl_json_at(options, "replicas"))
        put_named(sl_kustomization_list(kustomization, "replicas"),
                  json_pack("{s:s?, s:I}", "name", sl_json_str(replicas, "name"), "count",
                            (json_int_t)count_of(replicas)));
    SL_JSON_EACH (patch, sl_json_at(options, "patches"))
        json_array_append_new(sl_kustomization_list(kustomization, "patches"),
                              json_deep_copy(patch));
    SL_JSON_EACH (component, sl_json_at(options, "components")) {
        const char *name = sl_or(json_string_value(component), ""), *found = NULL;
        if (!sl_json_bool(options, "ignoreMissingComponents") ||
            sl_tree_confine(tree, tree->root, tree->folder, name, &found, NULL) != -ENOENT)
            json_array_append_new(sl_kustomization_list(kustomization, "components"),
                                  json_deep_copy(component));
    }
    return add_metadata(tree, kustomization, err);
}

int sl_kustomization_edited(const sl_tree *tree, json_t **ret, sl_error *err)
{
    const char *path = sl_kustomization_in(tree, tree->folder);
    if (!path)
        return sl_error_set(err, -ENOENT, "path: it has no kustomization.yaml");
    int r = sl_tree_read(tree, path, ret, err);
    if (r < 0 || !sl_source_asks_for(tree->spec, "kustomize"))
        return r;
    if (!json_is_object(*ret))
        return sl_error_set(err, -EINVAL, "%s is not a mapping", path);
    return edit(tree, *ret, err);
}
