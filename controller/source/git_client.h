/* git_client.h: runs `git` against one repository. It sees none of the user's or the system's
 * configuration, and gets its credentials through private files and the environment. Results live
 * in the arena. */
#pragma once

#include "source/remote.h"

typedef struct sl_git {
    sl_remote remote;
    const char *home;  /* a scratch folder, which also has this client's index */
    const char *clone; /* NULL until sl_git_use_clone() */
    sl_strings env;
} sl_git;

/* If this succeeds, end with sl_remote_finish(). */
int sl_git_open(sl_arena *arena, sl_job_context *context, const sl_repository *repository,
                sl_git *ret, sl_error *err);

/* Sets a variable for all later commands. */
void sl_git_setenv(sl_git *git, const char *name, const char *value);

/* `args` follow the word "git". `input` may be NULL, and so may `output`. */
int sl_git_pipe(sl_git *git, const char *const *args, const char *input, sl_buf *output,
                sl_error *err);
/* The same with no input, and the output trimmed. ret may be NULL. */
int sl_git_run(sl_git *git, const char *const *args, const char **ret, sl_error *err);

/* The server's HEAD, branches and tags, as {NAME: commit}, with annotated tags peeled. The member
 * "symref" is the name of the branch that HEAD stands for. `another` is the full name of one more
 * reference, or NULL. */
int sl_git_list_refs(sl_git *git, const char *another, json_t **ret, sl_error *err);
