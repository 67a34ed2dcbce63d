#include "source/render/remotes_job.h"

#include "base/json.h"
#include "base/text.h"
#include "source/checkout.h"
#include "source/render/kustomization.h"
#include "source/render/kustomize_walk.h"

/* A fault in the files ends a survey early. The render meets the same fault, and reports it. */
static void survey(sl_kustomize_walk *walk)
{
    json_t *kustomization = NULL;
    if (sl_kustomization_edited(walk->tree, &kustomization, NULL) == 0)
        sl_kustomize_walk_from(walk, kustomization, NULL);
}

static bool overrides_may_name_one(const sl_tree *tree, const FTSENT *entry)
{
    json_t *overrides = NULL;
    return sl_skip_prefix(entry->fts_name, ".argocd-source") &&
           sl_tree_read(tree, entry->fts_path, &overrides, NULL) == 0 &&
           (sl_json_at(overrides, "kustomize", "components") ||
            sl_json_at(overrides, "kustomize", "patches"));
}

/* Each folder has an arena of its own, since a repository may have thousands. */
static bool names_one(sl_tree tree, const FTSENT *entry)
{
    SL_AUTO_ARENA arena = {0};
    tree.arena = &arena;
    tree.folder = entry->fts_path;
    if (entry->fts_info != FTS_D)
        return overrides_may_name_one(&tree, entry);
    sl_kustomize_walk walk = sl_kustomize_walk_new(&tree);
    walk.stays = true;
    survey(&walk);
    return json_array_size(walk.remotes) > 0;
}

static int names_any(const sl_tree *tree, sl_error *err)
{
    char *const roots[] = {sl_arena_strdup(tree->arena, tree->root), NULL};
    FTS *files = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!files)
        return sl_error_errno(err, "cannot read the checkout");
    bool found = false;
    for (const FTSENT *entry; !found && (entry = fts_read(files));)
        found = names_one(*tree, entry);
    fts_close(files);
    return found;
}

int sl_git_remotes_job(sl_job_context *context, json_t *input, json_t **ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    const char *commit = sl_json_str(input, "commit");
    sl_tree tree = {&arena,
                    context,
                    input,
                    sl_arena_pack(&arena, "{s:s?}", "revision", commit),
                    sl_json_at(input, "spec"),
                    .repository = sl_repository_in(&arena, input)};
    int r = sl_git_borrow(&arena, context, tree.repository, commit, &tree.root, err);
    if (r < 0)
        return r;

    sl_kustomize_walk walk = sl_kustomize_walk_new(&tree);
    if (!tree.spec)
        r = names_any(&tree, err);
    else if (sl_tree_locate(&tree, NULL) == 0)
        survey(&walk);
    /* A survey that was cut short has not seen everything. */
    int any = r;
    r = r < 0 ? r : sl_deadline_check(&context->deadline, err);
    if (r == 0)
        *ret = tree.spec ? json_pack("{s:O}", "remotes", walk.remotes)
                         : json_pack("{s:b}", "any", any);
    return r;
}
