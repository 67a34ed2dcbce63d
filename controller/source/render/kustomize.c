#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "domain/build_options.h"
#include "domain/source_tool.h"
#include "source/render/inputs.h"
#include "source/render/kustomization.h"
#include "source/render/kustomize_walk.h"

/* Charts may give random values, so the manifests cannot stand for the inputs. kustomize reads
 * nothing but what is under these folders, and the charts' objects. */
static int inflate_charts(const sl_kustomize_walk *walk, sl_build_options options, sl_error *err)
{
    sl_tree *tree = walk->tree;
    sl_strings inputs = {0};
    SL_EACH (chart, walk->charts) {
        int r = sl_kustomize_chart_inflate(tree, chart, options.api_versions,
                                           SL_PUSH(tree->arena, inputs), err);
        if (r < 0)
            return sl_error_wrap(err, r, "%s", chart->field);
    }
    if (inputs.count == 0)
        return 0;
    sl_tree part = *tree;
    SL_EACH (folder, walk->folders) {
        part.folder = *folder;
        *SL_PUSH(tree->arena, inputs) =
            sl_inputs_of_chart(&part, (sl_helm_run){.flags = options.flags});
    }
    const char *all = sl_join(tree->arena, inputs, " ");
    tree->inputs = sl_arena_strdup(tree->arena, sl_sha256(all, strlen(all)).hex);
    return 0;
}

/* Leaves the tree such that kustomize needs nothing else. */
static int prepare(sl_kustomize_walk *walk, sl_build_options options, sl_error *err)
{
    sl_tree *tree = walk->tree;
    json_t *kustomization = NULL;
    sl_kustomize_walk survey = sl_kustomize_walk_new(tree);
    survey.unrestricted = walk->unrestricted = options.unrestricted;
    int r = sl_kustomization_edited(tree, &kustomization, err);
    if (r == 0)
        r = sl_kustomize_walk_from(&survey,
                                   sl_arena_json(tree->arena, json_deep_copy(kustomization)), err);
    if (r < 0 || !(survey.needs_rewriting || sl_source_asks_for(tree->spec, "kustomize")))
        return r;

    walk->rewrites = true;
    r = sl_tree_unshare(tree, err);
    if (r == 0)
        r = sl_kustomize_walk_from(walk, kustomization, err);
    return r < 0 ? r : inflate_charts(walk, options, err);
}

static int build(sl_tree *tree, sl_build_options options, sl_error *err)
{
    sl_strings argv = {0};
    sl_push_all(tree->arena, &argv, SL_STRINGS("kustomize", "build", "."));
    SL_EACH (flag, options.flags)
        *SL_PUSH(tree->arena, argv) = *flag;
    int r = sl_tree_run(tree, argv, err);
    /* Without them kustomize runs no plugin, and fails on a kustomization that has one. */
    if (r == -ECHILD && options.refused.count > 0)
        sl_error_prefix(err,
                        "Sluice refuses %s of argocd-cm's " SL_BUILD_OPTIONS ", and built without",
                        sl_join_some(tree->arena, options.refused, 4));
    return r;
}

int sl_render_kustomize(sl_tree *tree, sl_error *err)
{
    sl_build_options options =
        sl_build_options_parse(tree->arena, sl_json_str(tree->input, "buildOptions"));
    sl_kustomize_walk walk = sl_kustomize_walk_new(tree);
    int r = prepare(&walk, options, err);
    if (r == 0)
        r = build(tree, options, err);

    const char *name;
    json_t *title;
    json_object_foreach (r < 0 ? walk.titles : NULL, name, title)
        sl_error_format(
            err, "%s",
            sl_arena_own(tree->arena, sl_replace_all(err->text, name, json_string_value(title))));
    return r;
}
