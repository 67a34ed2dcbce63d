/* child.h: a plugin's process, with its own process group and socket folder. Both are removed when
 * the process ends. Loop thread only, since the kernel kills a child when the thread that made it
 * ends. */
#pragma once

#include "base/arena.h"
#include "base/clock.h"
#include "io/janitor.h"
#include "plugin/output.h"
#include "plugin/spec.h"

#define SL_CHILD_GRACE_MS (5 * SL_SECOND)

typedef struct sl_child sl_child;

typedef struct sl_child_options {
    const char *subject; /* names the plugin in the log */
    const char *program;
    sl_strings args;
    sl_strings env;    /* changes, as in sl_process.env */
    const char *input; /* for its standard input, which is otherwise empty */
    /* It runs for one call. So it is always busy, and any line that it printed can explain its
     * exit. */
    bool for_one_call;
    /* Optional, ending with NULL: each is set to the path of a file of that name in its folder. */
    const char *const *file_variables;
    /* Its `isolate`, `memory` and what envFrom gave, which `env` overrides. May be NULL. */
    const sl_plugin_spec *entry;
    const char *kubeconfig; /* for a child that is not isolated; may be NULL */
    const char *socket;     /* one that it may connect to although it is isolated; may be NULL */
    json_t *secret_forms;   /* gains the values of envFrom */
    /* Both are optional, and must not stop the child. on_line sees its standard output while it
     * runs, and on_output every line of both streams. */
    sl_output_filter *on_line;
    void (*on_output)(const char *line, bool is_error, void *userdata);
    /* `how` reads like "exited with status 1: LAST LINE", or names the memory limit. The child is
     * already gone. */
    void (*on_exit)(sl_child *child, const char *how, void *userdata);
    void *userdata;
} sl_child_options;

/* Fails if no process of this entry, which may be NULL, can start, whatever its program. */
int sl_child_check(const sl_plugin_spec *entry, sl_error *err);

/* Copies the options. A program that cannot be run is reported later, through on_exit. */
int sl_child_start(uv_loop_t *loop, sl_janitor *janitor, const sl_child_options *options,
                   sl_child **ret, sl_error *err);

/* A child starts busy. While it is not, its memory is checked less often. */
void sl_child_set_busy(sl_child *child, bool busy);

pid_t sl_child_pid(const sl_child *child);
/* These two are for on_exit. The status is -1 if a signal ended the child. */
int sl_child_exit_status(const sl_child *child);
const char *sl_child_folder(const sl_child *child);

/* Sends the signal to its group, and SIGKILL after SL_CHILD_GRACE_MS. No callback runs after this,
 * and the child frees itself. Accepts NULL. */
void sl_child_stop(sl_child *child, int signal_number);
