/* reexec.h: the two roles in which `sluice` runs itself, so that no plugin outlives it.
 *
 * The janitor holds one end of a socket whose other end is the controller's. It is told of each
 * plugin's process group, and when the socket closes, however the controller ended, it kills the
 * groups that are left and removes the folder of their sockets.
 *
 * The trampoline is what a plugin's process runs first. It reports its group to the janitor, asks
 * the kernel to kill it with its parent, closes stray descriptors, and becomes the plugin. */
#pragma once

#include <sys/types.h>

#define SL_REEXEC_PROGRAM "/proc/self/exe"
#define SL_REEXEC_JANITOR "--plugin-janitor" /* FOLDER */
#define SL_REEXEC_TRAMPOLINE "--exec-plugin" /* PARENT_PID PROGRAM [ARG...] */
#define SL_REEXEC_SOCKET_FD 3                /* in both: their end of the janitor's socket */

/* Call it first in main(). It returns unless the arguments ask for one of the roles. */
void sl_reexec_dispatch(int argc, char **argv);

/* Tells the janitor of a group: its id when it begins, and minus its id when it is gone. */
void sl_reexec_report(int janitor_fd, pid_t group);
