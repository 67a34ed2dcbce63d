#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/yaml.h"
#include "domain/source_tool.h"
#include "io/file.h"
#include "lang/image.h"
#include "source/render/tree.h"

/* kustomize takes its keys in any case. */
#define BASE_KEYS "(?i)^(resources|bases|components)$"
#define PLUGIN_KEYS "(?i)^(generators|transformers|validators)$"
#define PLAIN_KEYS "(?i)^(apiVersion|kind|metadata|resources|bases)$"
#define FILE_KEYS                                                                                  \
    "(?i)^(paths?|targetFilePath|files|envs?|crds|configurations|patchesStrategicMerge)$"

/* What the entries of a kustomization's list are taken for. */
typedef enum content {
    OBJECTS,
    PLUGINS, /* the configurations of generators and transformers, which can name files */
} content;

const char *sl_kustomization_in(const sl_tree *tree, const char *folder)
{
    const char *const *name =
        SL_STRINGS("kustomization.yaml", "kustomization.yml", "Kustomization");
    for (; *name; name++)
        if (sl_tree_has(tree, folder, *name))
            return sl_tree_join(tree, folder, *name);
    return NULL;
}

static json_t *list_in(json_t *kustomization, const char *key)
{
    if (!json_is_array(json_object_get(kustomization, key)))
        json_object_set_new(kustomization, key, json_array());
    return json_object_get(kustomization, key);
}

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
        json_object_set_new(
            into, key,
            json_string(sl_equal(map, "commonLabels") ? sl_tree_expand(tree, text) : text));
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
        json_array_append_new(list_in(kustomization, "labels"),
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

/* Does what `kustomize edit` would, on a private copy. */
static int edit(sl_tree *tree, sl_error *err)
{
    const json_t *options = sl_json_at(tree->spec, "kustomize");
    json_t *kustomization = NULL;
    int r = sl_tree_unshare(tree, err);
    const char *path = sl_kustomization_in(tree, tree->folder);
    if (r == 0)
        r = sl_tree_read(tree, path, &kustomization, err);
    if (r < 0)
        return r;
    if (!json_is_object(kustomization))
        return sl_error_set(err, -EINVAL, "%s is not a mapping", path);

    for (const char *const *key = SL_STRINGS("namePrefix", "nameSuffix", "namespace"); *key; key++)
        if (!sl_empty(sl_json_str(options, *key)))
            sl_json_set(kustomization, *key, sl_json_at(options, *key));
    SL_JSON_EACH (image, sl_json_at(options, "images"))
        put_named(list_in(kustomization, "images"), image_entry(tree, json_string_value(image)));
    SL_JSON_EACH (replicas, sl_json_at(options, "replicas"))
        put_named(list_in(kustomization, "replicas"),
                  json_pack("{s:s?, s:I}", "name", sl_json_str(replicas, "name"), "count",
                            (json_int_t)count_of(replicas)));
    SL_JSON_EACH (patch, sl_json_at(options, "patches"))
        json_array_append(list_in(kustomization, "patches"), patch);
    SL_JSON_EACH (component, sl_json_at(options, "components")) {
        const char *name = sl_or(json_string_value(component), ""), *found = NULL;
        if (!sl_json_bool(options, "ignoreMissingComponents") ||
            sl_tree_confine(tree, tree->root, tree->folder, name, &found, NULL) != -ENOENT)
            json_array_append(list_in(kustomization, "components"), component);
    }
    r = add_metadata(tree, kustomization, err);
    if (r < 0)
        return r;

    SL_AUTO_FREE char *text = sl_json_dump(kustomization);
    return sl_file_write(path, text, strlen(text), 0600, err);
}

/* kustomize would download a file that is named by a URL, and no revision would pin it. */
static bool names_a_url(json_t *value, bool is_file)
{
    SL_JSON_EACH (element, value)
        if (names_a_url(element, is_file))
            return true;
    const char *key;
    json_t *member;
    json_object_foreach (value, key, member)
        if (names_a_url(member, sl_regex_test(FILE_KEYS, key, NULL) != 0))
            return true;
    return is_file && json_is_string(value) &&
           sl_regex_test("(?i)\\A([^\n=]*=)?https?://", json_string_value(value), NULL) != 0;
}

static int check_plugins(const char *text, size_t length, sl_error *err)
{
    json_auto_t *documents = NULL;
    int r = sl_yaml_parse_all(text, length, &documents, NULL, err);
    if (r == 0 && names_a_url(documents, false))
        return sl_error_set(err, -ENOTSUP, "files at a URL are not supported");
    return r;
}

static int check_bases(const sl_tree *tree, const char *folder, content holds, json_t *seen,
                       sl_error *err);

static int check_base(const sl_tree *tree, const char *folder, const char *name, content holds,
                      json_t *seen, sl_error *err)
{
    if (name[0] == '/')
        return sl_error_set(err, -EPERM, "%.200s is outside of the source", name);
    const char *path = NULL;
    int r = sl_tree_confine(tree, tree->root, folder, name, &path, err);
    /* The entry is inline YAML. If kustomize cannot parse it, it tries it as a path, so it may not
     * climb out. */
    if (r == -ENOENT && holds == PLUGINS && strchr(name, '\n') && !strstr(name, "/.."))
        return check_plugins(name, strlen(name), err);
    if (strstr(name, "://") ||
        (r == -ENOENT && (strpbrk(name, ":?") || sl_skip_prefix(name, "github.com/"))))
        return sl_error_set(err, -ENOTSUP,
                            "remote bases are not supported: copy it into the "
                            "repository, or make it a source of its own");
    if (r < 0)
        return r;
    if (holds == OBJECTS || sl_kustomization_in(tree, path))
        return check_bases(tree, path, holds, seen, err);

    SL_AUTO_BUF text = {0};
    r = sl_file_read(path, SL_YAML_MAX_BYTES, &text, err);
    return r < 0 ? r : check_plugins(sl_buf_text(&text), text.length, err);
}

/* kustomize keeps files within their kustomization's folder, but lets a base be anywhere. */
static int check_bases(const sl_tree *tree, const char *folder, content holds, json_t *seen,
                       sl_error *err)
{
    const char *path = sl_kustomization_in(tree, folder);
    const char *visit = sl_arena_format(tree->arena, "%d %s", (int)holds, folder);
    if (!path || json_object_get(seen, visit))
        return 0;
    json_object_set_new_nocheck(seen, visit, json_true());
    json_t *kustomization = NULL;
    int r = sl_tree_read(tree, path, &kustomization, err);
    if (r < 0)
        return r;

    if (names_a_url(kustomization, false))
        return sl_error_set(err, -ENOTSUP, "%s: files at a URL are not supported", path);

    const char *key;
    json_t *list;
    json_object_foreach (kustomization, key, list) {
        /* A patch could put in a URL that no file shows. */
        if (holds == PLUGINS && sl_regex_test(PLAIN_KEYS, key, NULL) <= 0)
            return sl_error_set(err, -ENOTSUP,
                                "%s: %s: a folder of generators or transformers may only list "
                                "resources",
                                path, key);
        bool plugins = sl_regex_test(PLUGIN_KEYS, key, NULL) != 0;
        if (!plugins && sl_regex_test(BASE_KEYS, key, NULL) == 0)
            continue;
        SL_JSON_EACH (entry, list) {
            r = check_base(tree, folder, sl_or(json_string_value(entry), "."),
                           plugins ? PLUGINS : holds, seen, err);
            if (r < 0)
                return sl_error_wrap(err, r, "%s: %s[%zu]", path, key, entry_index);
        }
    }
    return 0;
}

int sl_render_kustomize(sl_tree *tree, sl_error *err)
{
    if (!sl_kustomization_in(tree, tree->folder))
        return sl_error_set(err, -ENOENT, "path: it has no kustomization.yaml");
    int r = sl_source_asks_for(tree->spec, "kustomize") ? edit(tree, err) : 0;
    if (r == 0)
        r = check_bases(tree, tree->folder, OBJECTS, sl_arena_json(tree->arena, json_object()),
                        err);
    if (r < 0)
        return r;

    sl_strings argv = {0};
    for (const char *const *word = SL_STRINGS("kustomize", "build", "."); *word; word++)
        *SL_PUSH(tree->arena, argv) = *word;
    return sl_tree_run(tree, argv, err);
}
