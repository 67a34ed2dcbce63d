#include "source/git.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "lang/semver.h"
#include "source/git_clone.h"

#define SHORTEST_COMMIT 7

static const char *newest_tag(sl_arena *arena, json_t *refs, const sl_constraint *range)
{
    sl_strings tags = {0};
    const char *name;
    json_t *commit;
    json_object_foreach (refs, name, commit)
        if (sl_skip_prefix(name, "refs/tags/"))
            *SL_PUSH(arena, tags) = sl_skip_prefix(name, "refs/tags/");
    return sl_constraint_first(range, sl_semver_sort(arena, tags));
}

static const char *commit_at(sl_arena *arena, const json_t *refs, const char *folder,
                             const char *name)
{
    return name ? sl_json_str(refs, sl_arena_format(arena, "%s%s", folder, name)) : NULL;
}

/* A name comes before a range, since "1.x" is a common name for a branch. */
static const char *match_ref(sl_arena *arena, json_t *refs, const char *revision)
{
    if (sl_equal(revision, "HEAD") || sl_skip_prefix(revision, "refs/"))
        return sl_json_str(refs, revision);
    const char *commit = sl_or(commit_at(arena, refs, "refs/heads/", revision),
                               commit_at(arena, refs, "refs/tags/", revision));
    const sl_constraint *range = commit ? NULL : sl_range_parse(arena, revision);
    return range ? commit_at(arena, refs, "refs/tags/", newest_tag(arena, refs, range)) : commit;
}

static int resolve(sl_git *git, const char *revision, const char **ret, sl_error *err)
{
    json_t *refs = NULL;
    /* Such as pull/7/head. A server may have a great many of those, so it is asked for by name. */
    const char *other = sl_arena_format(git->remote.arena, "refs/%s",
                                        sl_or(sl_skip_prefix(revision, "refs/"), revision));
    int r = sl_git_list_refs(git, strchr(revision, '/') ? other : NULL, &refs, err);
    if (r < 0)
        return r;
    *ret = sl_or(match_ref(git->remote.arena, refs, revision), sl_json_str(refs, other));
    if (*ret)
        return 0;

    size_t digits = sl_hex_length(revision);
    if (digits < SHORTEST_COMMIT || revision[digits])
        return sl_error_set(err, -ENOENT, "no branch, tag or commit matches \"%s\"", revision);
    r = sl_git_use_clone(git, err);
    return r < 0 ? r : sl_git_fetch(git, revision, ret, err);
}

int sl_git_commit_job(sl_job_context *context, json_t *input, json_t **ret, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_git git;
    int r = sl_git_open(&arena, context, sl_repository_in(&arena, input), &git, err);
    if (r < 0)
        return r;

    const char *commit = NULL;
    r = resolve(&git, sl_or(sl_json_str(input, "revision"), "HEAD"), &commit, err);
    if (r == 0)
        *ret = json_pack("{s:s}", "commit", commit);
    return sl_remote_finish(&git.remote, r, err);
}
