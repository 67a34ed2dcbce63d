/* confine.h: keeps a child process from the controller's identity, with Landlock. Any thread.
 *
 * A confined process can read and run all files but the hidden ones, and write only in its own
 * folder. It keeps the network. It cannot look into a process outside its confinement, and where
 * the kernel can prevent that, it cannot signal one or connect to one's unix socket. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

/* Hides a file or folder, which need not exist yet, from all that is confined from now on. The
 * usual places of credentials are always hidden. Copies the path. */
void sl_confine_hide(const char *path);
/* Undoes that, for a path that is gone for good. Accepts NULL. */
void sl_confine_forget(const char *path);

/* Whether a confined process can read what is at this path, even after it has been replaced. That
 * is not so of what is hidden, nor of what lies directly in a folder above something hidden. */
bool sl_confine_leaves_open(const char *path);

/* Fails with -ENOSYS, and says why, if this kernel cannot confine a process. */
int sl_confine_available(sl_error *err);

/* What a process gets even if it lies in a hidden folder. Paths that do not exist are passed over.
 */
typedef struct sl_confinement {
    const char *folder;  /* its own, in which it may do anything */
    sl_strings readable; /* files and folders */
    const char *socket;  /* of another process, to connect to; may be NULL */
} sl_confinement;

/* *ret is a descriptor for sl_confine_enter(), which the caller closes. */
int sl_confine_prepare(const sl_confinement *confinement, int *ret, sl_error *err);

/* For a new child, before exec(); safe after vfork(). Sets errno if it returns false. */
bool sl_confine_enter(int rules);

/* Changes, as in sl_process.env, that remove all of our environment but what finds programs, the
 * locale, the time zone, CA certificates and proxies. A proxy with a login goes too, unless the
 * program is `trusted`. `also` names more variables to keep, and may be NULL. */
sl_strings sl_confine_environment(sl_arena *arena, bool trusted, const char *const *also);
