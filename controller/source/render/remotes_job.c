#include "source/render/remotes_job.h"

#include "base/json.h"
#include "base/text.h"
#include "io/walk.h"
#include "source/cache.h"
#include "source/checkout.h"
#include "source/render/kustomization.h"
#include "source/render/kustomize_walk.h"
#include "source/submodule.h"

/* The job's result is kept for good, so it must not rest on a failure that may pass. */
static bool may_pass(int code)
{
    return code == -EREMOTE || code == -EIO || code == -EMFILE || code == -ENFILE ||
           code == -ENOMEM;
}

/* A fault in the files ends a survey early. The render meets the same fault, and reports it. */
static int survey(sl_kustomize_walk *walk, sl_error *err)
{
    json_t *kustomization = NULL;
    sl_error cause;
    int r = walk->stays ? 0 : sl_tree_locate(walk->tree, &cause);
    if (r == 0)
        r = sl_kustomization_edited(walk->tree, &kustomization, &cause);
    if (r == 0)
        r = sl_kustomize_walk_from(walk, kustomization, &cause);
    if (!may_pass(r))
        return 0;
    const char *root = sl_tree_join(walk->tree, walk->tree->root, "");
    return sl_error_set(err, r, "%s",
                        sl_arena_own(walk->tree->arena, sl_replace_all(cause.text, root, "")));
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
    return survey(&walk, NULL) < 0 || json_array_size(walk.remotes) > 0;
}

/* It cannot look into submodules, which take a project's credentials. */
static int find_any(sl_tree *tree, json_t **ret, sl_error *err)
{
    int r = sl_git_borrow(tree->arena, tree->context, tree->repository,
                          sl_json_str(tree->source, "revision"), &tree->root, err);
    if (r < 0)
        return r;
    if (sl_tree_has(tree, tree->root, SL_SUBMODULES_FILE)) {
        *ret = sl_arena_pack(tree->arena, "{s:b}", "any", true);
        return 0;
    }
    SL_AUTO_WALK FTS *files = sl_walk_open(tree->root, FTS_PHYSICAL, NULL);
    if (!files)
        return sl_error_errno(err, "cannot read the checkout");
    bool found = false;
    for (const FTSENT *entry; !found && (entry = fts_read(files));)
        found = names_one(*tree, entry);
    *ret = sl_arena_pack(tree->arena, "{s:b}", "any", found);
    return 0;
}

static int find_all(sl_tree *tree, json_t **ret, sl_error *err)
{
    sl_kustomize_walk walk = sl_kustomize_walk_new(tree);
    *ret = sl_arena_pack(tree->arena, "{s:O}", "remotes", walk.remotes);
    int r = sl_cache_scratch(tree->arena, tree->context, &tree->scratch, err);
    if (r == 0)
        r = sl_tree_borrow(tree, err);
    return r < 0 ? r : survey(&walk, err);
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
    json_t *result = NULL;
    int r = (tree.spec ? find_all : find_any)(&tree, &result, err);
    /* A survey that was cut short has not seen everything. */
    if (r == 0)
        r = sl_deadline_check(&context->deadline, err);
    if (r == 0)
        *ret = json_incref(result);
    return r;
}
