/* spawn.h: starts a program in a session of its own, under its limits. Any thread. */
#pragma once

#include <sys/types.h>

#include "io/run.h"

/* `fds` become its standard input, output and error. `rules` is from sl_confine_prepare(), or -1.
 * The kernel kills the program if the calling thread ends. Returns 0 or a negative errno. */
int sl_spawn(const sl_process *process, char **environment, const int fds[3], int rules,
             pid_t *ret);
