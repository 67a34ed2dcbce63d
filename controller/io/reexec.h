/* reexec.h: the two roles in which `sluice` runs itself, so that no child process outlives it.
 *
 * The janitor holds one end of a socket, and the controller holds the other. Each child reports its
 * process group there. When the socket closes, however the controller ended, the janitor kills the
 * groups that are left and removes its folder.
 *
 * The trampoline is what a plugin's process runs first, because libuv cannot run code between fork
 * and exec. It calls sl_die_with_parent(), enters its confinement if it has one, closes stray
 * descriptors, and becomes the plugin. It runs in our own environment and gets the plugin's in a
 * file, since a variable such as LD_PRELOAD would run code in it before it is confined. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"

#define SL_REEXEC_PROGRAM "/proc/self/exe"
#define SL_REEXEC_JANITOR "--janitor"        /* [FOLDER] */
#define SL_REEXEC_TRAMPOLINE "--exec-plugin" /* PARENT_PID PROGRAM [ARG...] */
#define SL_REEXEC_SOCKET_FD 3                /* in both roles: the janitor's socket */
#define SL_REEXEC_CONFINED "--exec-confined" /* the trampoline, with SL_REEXEC_RULES_FD */
#define SL_REEXEC_RULES_FD 4                 /* from sl_confine_prepare() */
#define SL_REEXEC_ENV_FD 5 /* for the trampoline, from sl_reexec_pack_environment() */
#define SL_EXIT_CANNOT_RUN 127

/* The folder above this program's bin/, or "" if that cannot be told. The build tree mirrors the
 * installed one. */
const char *sl_install_prefix(sl_arena *arena);

/* Call it first in main(). It returns unless the arguments ask for one of the roles. */
void sl_reexec_dispatch(int argc, char **argv);

/* Returns a file in memory, for the caller to close. -1, with errno set, if that fails. */
int sl_reexec_pack_environment(char *const *env);

/* For a new child that leads its own process group; safe after vfork(). The kernel kills the child
 * when the thread that made it ends, and the janitor kills the rest of the group when the parent
 * ends. janitor_fd is 0 if there is no janitor. Returns false if the parent is already gone. */
bool sl_die_with_parent(pid_t parent, int janitor_fd);

/* Tells the janitor that the group is gone, so that it does not kill another with that id. */
void sl_report_group_gone(int janitor_fd, pid_t group);
