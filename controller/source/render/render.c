#include "source/render/render.h"

#include "base/json.h"
#include "base/text.h"
#include "domain/source_tool.h"
#include "io/file.h"
#include "source/cache.h"
#include "source/chart.h"
#include "source/render/inputs.h"
#include "source/render/kustomization.h"

typedef SL_LIST(sl_tree) trees;

static int fetch(sl_tree *tree, size_t number, sl_error *err)
{
    const sl_repository *repository = tree->repository;
    const char *revision = sl_json_str(tree->source, "revision");
    const char *digest =
        sl_or(sl_digest_without_pins(tree->arena, sl_json_str(tree->source, "digest")), NULL);
    if (sl_tree_is_git(tree))
        return sl_tree_borrow(tree, err);
    tree->root = sl_arena_format(tree->arena, "%s/source-%zu", tree->scratch, number);
    sl_chart_order order = {repository, revision, digest, tree->output->charts};
    int r = sl_chart_fetch(tree->context, order, tree->root, err);
    /* It did its work when the chart was packed. Now it would hide the files of subcharts. */
    sl_folder_remove(sl_tree_join(tree, tree->root, ".helmignore"));
    return r;
}

static int render(sl_tree *tree, sl_error *err)
{
    if (!sl_tree_is_git(tree))
        return sl_render_helm(tree, err);
    if (sl_empty(sl_json_str(tree->spec, "path")) && sl_json_at(tree->spec, "ref"))
        return 0;

    int r = sl_tree_locate(tree, err);
    if (r < 0)
        return r;

    if (sl_source_asks_for(tree->spec, "directory"))
        return sl_render_directory(tree, err);
    if (sl_source_asks_for(tree->spec, "helm"))
        return sl_render_helm(tree, err);
    if (sl_source_asks_for(tree->spec, "kustomize") || sl_kustomization_in(tree, tree->folder))
        return sl_render_kustomize(tree, err);
    if (sl_tree_has(tree, tree->folder, "Chart.yaml"))
        return sl_render_helm(tree, err);
    return sl_render_directory(tree, err);
}

static void leave_out(const sl_tree *tree, const char *folder, sl_error *err)
{
    for (const char *const *name = SL_STRINGS(sl_tree_join(tree, folder, ""), folder); *name;
         name++)
        sl_error_format(err, "%s", sl_arena_own(tree->arena, sl_replace_all(err->text, *name, "")));
}

/* Takes temporary folders out of the error, which must be the same at each try, and names the
 * source. */
static int blame(const sl_tree *tree, int code, sl_error *err)
{
    leave_out(tree, tree->root, err);
    const char *ref;
    json_t *root;
    json_object_foreach ((json_t *)tree->refs, ref, root)
        leave_out(tree, json_string_value(root), err);
    leave_out(tree, tree->scratch, err);
    return sl_error_wrap(err, code, "%s at %.19s", tree->repository->url,
                         sl_json_str(tree->source, "revision"));
}

static int render_all(sl_tree common, sl_error *err)
{
    trees all = {0};
    json_t *refs = sl_arena_json(common.arena, json_object());
    common.refs = refs;
    SL_JSON_EACH (source, sl_json_at(common.input, "sources")) {
        sl_tree *tree = SL_PUSH(common.arena, all);
        *tree = common;
        tree->source = source;
        tree->spec = sl_json_at(source, "spec");
        tree->repository = sl_repository_in(tree->arena, source);
        int r = fetch(tree, all.count, err);
        if (r < 0)
            return r;
        tree->folder = tree->root;
        if (sl_json_str(tree->spec, "ref"))
            sl_json_set_str(refs, sl_json_str(tree->spec, "ref"), tree->root);
    }
    SL_EACH (tree, all) {
        tree->first_manifest = json_array_size(common.output->manifests);
        int r = render(tree, err);
        if (r < 0)
            return blame(tree, r, err);
        tree->end_manifest = json_array_size(common.output->manifests);
    }
    if (common.output->lookups) {
        common.output->inputs = sl_arena_json(common.arena, json_array());
        SL_EACH (tree, all)
            json_array_append_new(common.output->inputs, json_string(sl_inputs_of(tree)));
    }
    return 0;
}

int sl_render_job(sl_job_context *context, json_t *input, json_t **ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_tree_output output = {sl_arena_json(&arena, json_array()),
                             .charts = sl_arena_json(&arena, json_array())};
    sl_tree common = {&arena, context, input, .output = &output};
    int r = sl_cache_scratch(&arena, context, &common.scratch, err);
    if (r == 0)
        r = render_all(common, err);
    /* The chart may need an object that it looked for, which the planner can then supply. */
    if (r == -ECHILD && json_array_size(output.lookups) > 0) {
        *ret = json_pack("{s:O, s:o}", "lookups", output.lookups, "error", sl_json_text(err->text));
        return 0;
    }
    if (r == 0)
        *ret = json_pack("{s:O, s:O*, s:O*, s:O*, s:s*}", "manifests", output.manifests, "lookups",
                         output.lookups, "inputs", output.inputs, "charts",
                         output.lookups ? output.charts : NULL, "warning", output.warning);
    return r;
}
