#include "source/submodule.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "io/file.h"
#include "source/checkout.h"
#include "source/git_clone.h"
#include "source/gitmodules.h"

#define MAX_DEPTH 4
#define GITLINK "160000 commit "

typedef struct submodule {
    const char *path, *url, *commit;
} submodule;

typedef SL_LIST(submodule) submodules;

typedef struct checkout {
    sl_arena *arena;
    sl_job_context *context;
    const char *root;
    size_t count; /* of the submodules so far */
} checkout;

static int add_submodule(sl_git *git, const char *commit, sl_gitmodule named, submodules *found,
                         sl_error *err)
{
    sl_arena *arena = git->remote.arena;
    const char *entry = NULL;
    int r = sl_git_run(git, SL_STRINGS("ls-tree", "-z", commit, "--", named.path), &entry, err);
    const char *id = sl_skip_prefix(entry, GITLINK);
    if (r == 0 && id && strchr(id, '\t'))
        *SL_PUSH(arena, *found) = (submodule){strchr(id, '\t') + 1, named.url,
                                              sl_arena_strndup(arena, id, strcspn(id, "\t"))};
    return r;
}

static int list(checkout *self, const sl_repository *repository, const char *commit,
                submodules *ret, sl_error *err)
{
    sl_git git;
    int r = sl_git_open(self->arena, self->context, repository, &git, err);
    if (r < 0)
        return r;
    SL_AUTO_BUF settings = {0};
    const char *blob = sl_arena_format(self->arena, "--blob=%s:" SL_SUBMODULES_FILE, commit);
    r = sl_git_use_clone(&git, err);
    if (r == 0)
        r = sl_git_pipe(&git, SL_STRINGS("config", "--no-includes", blob, "--list", "-z"), NULL,
                        &settings, err);
    sl_gitmodules named = sl_gitmodules_read(self->arena, &settings, git.remote.repository->url,
                                             SL_MAX_REMOTE_RESOURCES + 1);
    for (size_t i = 0; r == 0 && i < named.count; i++) {
        if (++self->count > SL_MAX_REMOTE_RESOURCES)
            r = sl_error_set(err, -E2BIG, "there are more than %d submodules",
                             SL_MAX_REMOTE_RESOURCES);
        else if (named.items[i].url)
            r = add_submodule(&git, commit, named.items[i], ret, err);
    }
    return sl_remote_finish(&git.remote, r, err);
}

static int write_all(checkout *self, sl_remote_access access, const char *commit,
                     const char *folder, int depth, sl_error *err);

static int write_submodule(checkout *self, sl_remote_access access, submodule inner,
                           const char *folder, int depth, sl_error *err)
{
    sl_repository *repository = NULL;
    sl_error cause;
    int r =
        depth == MAX_DEPTH
            ? sl_error_set(&cause, -ELOOP, "they are nested more than %d deep", MAX_DEPTH)
            : sl_remote_resource_open(self->arena, access, (sl_remote_resource){.url = inner.url},
                                      false, &repository, &cause);
    access.parent = repository;
    if (r == 0)
        r = write_all(self, access, inner.commit, folder, depth + 1, &cause);
    if (r == 0)
        return 0;
    const char *text = sl_arena_format(self->arena, "the submodule %s: %s",
                                       sl_skip_prefix(folder, self->root) + 1, cause.text);
    r = sl_deadline_check(&self->context->deadline, NULL);
    if (r < 0)
        return sl_error_set(err, r, "%s", text);
    return sl_file_write(sl_arena_format(self->arena, "%s/" SL_SUBMODULE_ERROR_FILE, folder), text,
                         strlen(text), 0600, err);
}

static int write_all(checkout *self, sl_remote_access access_to, const char *commit,
                     const char *folder, int depth, sl_error *err)
{
    submodules all = {0};
    int r = sl_git_write_tree(self->context, access_to.parent, commit, folder, err);
    if (r == 0 && access(sl_arena_format(self->arena, "%s/" SL_SUBMODULES_FILE, folder), F_OK) == 0)
        r = list(self, access_to.parent, commit, &all, err);
    for (size_t i = 0; r == 0 && i < all.count; i++) {
        const char *place = sl_arena_format(self->arena, "%s/%s", folder, all.items[i].path);
        /* The links have not been checked yet, so nothing may be written through one. */
        if (sl_equal(sl_arena_own(self->arena, realpath(place, NULL)), place))
            r = write_submodule(self, access_to, all.items[i], place, depth, err);
    }
    return r;
}

int sl_git_checkout_whole(sl_job_context *context, sl_remote_access access, const char *commit,
                          const char *folder, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    int r = write_all(&(checkout){&arena, context, folder}, access, commit, folder, 0, err);
    return r < 0 ? r : sl_checkout_check_links(access.parent, folder, err);
}
