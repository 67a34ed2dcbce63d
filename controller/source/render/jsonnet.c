#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "io/file.h"
#include "io/reexec.h"
#include "source/render/tree.h"

static json_t *variables(const sl_tree *tree, const char *key)
{
    json_t *list = json_array();
    SL_JSON_EACH (variable, sl_json_at(tree->spec, "directory", "jsonnet", key))
        json_array_append_new(list, json_pack("{s:s?, s:s, s:b}", "name",
                                              sl_json_str(variable, "name"), "value",
                                              sl_tree_expand(tree, sl_json_str(variable, "value")),
                                              "code", sl_json_bool(variable, "code")));
    return list;
}

/* What controller/jsonnet/main.c reads. As in Argo CD, `libs` are from the repository's root. */
static int write_order(const sl_tree *tree, const char *file, const char *path, sl_error *err)
{
    json_auto_t *paths = json_pack("[o]", sl_json_text(tree->folder));
    SL_JSON_EACH (name, sl_json_at(tree->spec, "directory", "jsonnet", "libs")) {
        const char *folder = NULL;
        sl_error cause;
        int r = sl_tree_confine(tree, tree->root, tree->root, sl_or(json_string_value(name), "."),
                                &folder, &cause);
        if (r < 0 && r != -ENOENT)
            return sl_error_set(err, r, "directory.jsonnet.libs[%zu]: %s", name_index, cause.text);
        if (r == 0)
            json_array_append_new(paths, sl_json_text(folder));
    }
    json_auto_t *order = json_pack("{s:o, s:o, s:O, s:o, s:o}", "root", sl_json_text(tree->root),
                                   "file", sl_json_text(file), "paths", paths, "extVars",
                                   variables(tree, "extVars"), "tlas", variables(tree, "tlas"));
    SL_AUTO_FREE char *text = sl_json_dump(order);
    return sl_file_write(path, text, strlen(text), 0600, err);
}

static int add_result(sl_tree *tree, const sl_buf *output, sl_error *err)
{
    json_auto_t *result = NULL;
    int r = sl_json_parse(sl_buf_text(output), output->length, &result, err);
    if (r < 0)
        return r;
    json_auto_t *objects = json_is_array(result) ? json_incref(result) : json_pack("[O]", result);
    SL_JSON_EACH (object, objects)
        if (!json_is_null(object) && !sl_json_at(object, "kind"))
            return sl_error_set(err, -EINVAL,
                                "it must give an object that has a kind, or a list of them");
    return sl_tree_add(tree, objects, err);
}

int sl_render_jsonnet(sl_tree *tree, const char *file, sl_error *err)
{
    const char *folder =
        sl_arena_format(tree->arena, "%s/libexec/sluice/", sl_install_prefix(tree->arena));
    const char *order = sl_tree_join(tree, tree->scratch, "jsonnet.json");
    int r = write_order(tree, file, order, err);
    if (r < 0)
        return r;

    sl_strings argv = {0};
    *SL_PUSH(tree->arena, argv) = sl_arena_format(tree->arena, "%sjsonnet", folder);
    *SL_PUSH(tree->arena, argv) = order;
    SL_AUTO_BUF output = {0};
    sl_error cause;
    r = sl_tree_execute(tree, argv, "/dev/null", &output, &cause);
    if (r < 0)
        return sl_error_set(err, r, "%s", sl_or(sl_skip_prefix(cause.text, folder), cause.text));
    return add_result(tree, &output, err);
}
