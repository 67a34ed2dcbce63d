#include "plugin/child.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/redact.h"
#include "base/text.h"
#include "io/file.h"
#include "io/memory_use.h"
#include "io/reexec.h"
#include "io/run.h"
#include "plugin/env_from.h"
#include "plugin/isolation.h"

#define SWEEP_MS 10
#define MEMORY_CHECK_MS 50
#define IDLE_MEMORY_CHECK_MS 500 /* while it has no call, and does not grow */
/* A line printed longer than this before a server ended is not taken for the cause. */
#define LAST_WORDS_MS (5 * SL_SECOND)
/* After SIGKILL, how long to wait for a group to go. Only zombies that another process must reap
 * last longer. */
#define KILL_MS 200

struct sl_child {
    uv_process_t process;
    uv_timer_t sweep; /* checks its memory while it runs, and its group while it stops */
    int open_handles;
    sl_janitor *janitor;
    char *subject, *folder;
    sl_output *out, *errors;

    bool for_one_call, busy;
    bool stopping, killed, exited;
    int64_t sweep_until_ms;
    int exit_status;
    int64_t memory_limit, memory_used;
    bool out_of_memory;

    sl_output_filter *on_line;
    void (*on_output)(const char *line, bool is_error, void *userdata);
    void (*on_exit)(sl_child *child, const char *how, void *userdata);
    void *userdata;
};

static void signal_group(sl_child *child, int signal_number);

static void on_closed(uv_handle_t *handle)
{
    sl_child *child = handle->data;
    if (--child->open_handles > 0)
        return;
    sl_folder_discard(&child->folder);
    sl_janitor_unref(child->janitor);
    free(child->subject);
    free(child);
}

static void child_free(sl_child *child)
{
    uv_close((uv_handle_t *)&child->process, on_closed);
    uv_close((uv_handle_t *)&child->sweep, on_closed);
}

static char *describe_exit(int64_t status, int signal_number, const char *last_words)
{
    SL_AUTO_FREE char *how =
        signal_number ? sl_format("was killed by SIG%s", sl_or(sigabbrev_np(signal_number), "NAL"))
                      : sl_format("exited with status %d", (int)status);
    return sl_format("%s%s%s", how, last_words ? ": " : "", sl_or(last_words, ""));
}

/* Returns the line of output that best explains the child's exit. The caller frees it. */
static char *close_outputs(sl_child *child)
{
    if (!child->out)
        return NULL;
    int64_t within_ms = child->for_one_call ? INT64_MAX : LAST_WORDS_MS;
    SL_AUTO_FREE char *printed = sl_output_close(SL_TAKE(child->out), within_ms);
    char *error_output = sl_output_close(SL_TAKE(child->errors), within_ms);
    return error_output ? error_output : SL_TAKE(printed);
}

static bool group_is_empty(pid_t group)
{
    /* When Sluice is a container's first process, it inherits orphans and must reap them. */
    while (waitpid(-group, NULL, WNOHANG) > 0)
        continue;
    return kill(-group, 0) < 0;
}

/* Between vfork() and exec() a process counts twice, so a group must be over at two checks. */
static void enforce_memory_limit(sl_child *child)
{
    if (!child->memory_limit || child->exited || child->out_of_memory)
        return;
    SL_AUTO_ARENA arena = {0};
    sl_memory_use use = sl_memory_use_of(&arena, child->process.pid, child->memory_limit);
    child->out_of_memory = use.bytes > child->memory_limit &&
                           (use.processes.count == 1 || child->memory_used > child->memory_limit);
    child->memory_used = use.bytes;
    for (size_t i = 0; child->out_of_memory && i < use.processes.count; i++)
        kill(use.processes.items[i], SIGKILL);
}

static void on_memory_check(uv_timer_t *timer)
{
    sl_child *child = timer->data;
    int64_t before = child->memory_used;
    enforce_memory_limit(child);
    bool grows = child->memory_used > SL_MIN(before + (int64_t)SL_MIB, child->memory_limit);
    uv_timer_start(timer, on_memory_check,
                   child->busy || grows ? MEMORY_CHECK_MS : IDLE_MEMORY_CHECK_MS, 0);
}

void sl_child_set_busy(sl_child *child, bool busy)
{
    child->busy = busy;
    if (busy && child->memory_limit && !child->stopping &&
        uv_timer_get_due_in(&child->sweep) > MEMORY_CHECK_MS)
        uv_timer_start(&child->sweep, on_memory_check, MEMORY_CHECK_MS, 0);
}

/* A plugin behind a shell wrapper is our grandchild. It also gets the grace period, and only
 * polling can tell when it has exited. */
static void on_sweep(uv_timer_t *sweep)
{
    sl_child *child = sweep->data;
    pid_t group = child->process.pid;
    enforce_memory_limit(child);
    bool gone = child->exited && group_is_empty(group);
    if (!gone && sl_monotonic_ms() < child->sweep_until_ms)
        return;
    if (!gone && !child->killed) {
        sl_log(SL_LOG_WARN, child->subject, "killing process group %d, which is slow to stop",
               group);
        signal_group(child, SIGKILL);
    } else if (child->exited) {
        sl_report_group_gone(sl_janitor_fd(child->janitor), group);
        free(close_outputs(child));
        child_free(child);
    }
}

static void signal_group(sl_child *child, int signal_number)
{
    kill(-child->process.pid, signal_number);
    child->stopping = true;
    child->killed = signal_number == SIGKILL;
    child->sweep_until_ms = sl_monotonic_ms() + (child->killed ? KILL_MS : SL_CHILD_GRACE_MS);
    uv_timer_start(&child->sweep, on_sweep, SWEEP_MS, SWEEP_MS);
}

static void on_exited(uv_process_t *process, int64_t status, int signal_number)
{
    sl_child *child = process->data;
    child->exited = true;
    child->exit_status = signal_number ? -1 : (int)status;
    if (child->stopping)
        return;

    signal_group(child, SIGKILL);
    SL_AUTO_FREE char *last_words = close_outputs(child);
    SL_AUTO_FREE char *how = child->out_of_memory
                                 ? sl_format("was stopped at its memory limit of %.4g MiB; if it "
                                             "needs more, raise `memory` in its entry",
                                             (double)child->memory_limit / SL_MIB)
                                 : describe_exit(status, signal_number, last_words);
    child->on_exit(child, how, child->userdata);
}

static bool filter_line(const char *line, void *userdata)
{
    sl_child *child = userdata;
    if (child->on_output)
        child->on_output(line, false, child->userdata);
    return !child->stopping && child->on_line && child->on_line(line, child->userdata);
}

static bool filter_error_line(const char *line, void *userdata)
{
    sl_child *child = userdata;
    if (child->on_output)
        child->on_output(line, true, child->userdata);
    return false;
}

static char **trampoline_argv(sl_arena *arena, const sl_child_options *options, bool confined)
{
    sl_strings argv = {0};
    *SL_PUSH(arena, argv) = "sluice";
    *SL_PUSH(arena, argv) = confined ? SL_REEXEC_CONFINED : SL_REEXEC_TRAMPOLINE;
    *SL_PUSH(arena, argv) = sl_arena_format(arena, "%d", getpid());
    *SL_PUSH(arena, argv) = options->program;
    SL_EACH (arg, options->args)
        *SL_PUSH(arena, argv) = *arg;
    *SL_PUSH(arena, argv) = NULL;
    return (char **)argv.items;
}

static char **environment(sl_arena *arena, const sl_child_options *options, const char *folder)
{
    sl_strings changes = {0};
    if (sl_is_isolated(options->entry))
        changes = sl_isolation_environment(arena, options->entry, folder);
    else if (options->kubeconfig)
        *SL_PUSH(arena, changes) = sl_arena_format(arena, "KUBECONFIG=%s", options->kubeconfig);
    for (size_t i = 0; options->entry && i < options->entry->secret_env.count; i++)
        *SL_PUSH(arena, changes) = options->entry->secret_env.items[i];
    SL_EACH (change, options->env)
        *SL_PUSH(arena, changes) = *change;
    *SL_PUSH(arena, changes) = sl_arena_format(arena, "PLUGIN_UNIX_SOCKET_DIR=%s", folder);
    for (const char *const *name = options->file_variables; name && *name; name++)
        *SL_PUSH(arena, changes) = sl_arena_format(arena, "%s=%s/%s", *name, folder, *name);
    *SL_PUSH(arena, changes) = NULL;
    return sl_environment(arena, changes.items);
}

static int spawn(uv_loop_t *loop, sl_child *child, const sl_child_options *options, int env,
                 int rules, int in, int out, int errors)
{
    SL_AUTO_ARENA arena = {0};
    uv_stdio_container_t files[] = {
        [STDIN_FILENO] = {in < 0 ? UV_IGNORE : UV_INHERIT_FD, .data.fd = in},
        [STDOUT_FILENO] = {UV_INHERIT_FD, .data.fd = out},
        [STDERR_FILENO] = {UV_INHERIT_FD, .data.fd = errors},
        [SL_REEXEC_SOCKET_FD] = {UV_INHERIT_FD, .data.fd = sl_janitor_fd(child->janitor)},
        [SL_REEXEC_RULES_FD] = {rules < 0 ? UV_IGNORE : UV_INHERIT_FD, .data.fd = rules},
        [SL_REEXEC_ENV_FD] = {UV_INHERIT_FD, .data.fd = env},
    };
    int r = uv_spawn(loop, &child->process,
                     &(uv_process_options_t){
                         .exit_cb = on_exited,
                         .file = SL_REEXEC_PROGRAM,
                         .args = trampoline_argv(&arena, options, rules >= 0),
                         .flags = UV_PROCESS_DETACHED,
                         .stdio_count = SL_COUNT(files),
                         .stdio = files,
                     });
    uv_timer_init(loop, &child->sweep);
    child->process.data = child->sweep.data = child;
    child->open_handles = 2;
    return r;
}

typedef struct pipe_ends {
    int fds[2];
} pipe_ends;

static void pipe_done(pipe_ends *ends)
{
    sl_close(&ends->fds[0]);
    sl_close(&ends->fds[1]);
}

int sl_child_check(const sl_plugin_spec *entry, sl_error *err)
{
    if (entry && entry->env_problem)
        return sl_error_set(err, -ENOENT, "%s", entry->env_problem);
    return sl_isolation_check(entry, err);
}

int sl_child_start(uv_loop_t *loop, sl_janitor *janitor, const sl_child_options *options,
                   sl_child **ret, sl_error *err)
{
    const sl_plugin_spec *entry = options->entry;
    int r = sl_child_check(entry, err);
    if (r < 0)
        return r;
    SL_CLEANUP(pipe_done) pipe_ends out = {{-1, -1}}, errors = {{-1, -1}};
    if (pipe2(out.fds, O_CLOEXEC) < 0 || pipe2(errors.fds, O_CLOEXEC) < 0)
        return sl_error_errno(err, "cannot start %s", options->program);
    /* A file in memory needs no feeding, and the child need not read it. */
    SL_AUTO_CLOSE int in = options->input ? memfd_create("input", MFD_CLOEXEC) : -1;
    if (options->input && (in < 0 || pwrite(in, options->input, strlen(options->input), 0) < 0))
        return sl_error_errno(err, "cannot start %s", options->program);
    SL_AUTO_FOLDER char *folder = NULL;
    r = sl_janitor_make_folder(janitor, &folder, err);
    if (r < 0)
        return r;
    SL_AUTO_ARENA arena = {0};
    char **env = environment(&arena, options, folder);
    SL_AUTO_CLOSE int rules = -1;
    if (sl_is_isolated(entry))
        r = sl_isolation_prepare(&arena, entry, options->program, env, folder, options->socket,
                                 &rules, err);
    if (r < 0)
        return r;
    SL_AUTO_CLOSE int packed_env = sl_reexec_pack_environment(env);
    if (packed_env < 0)
        return sl_error_errno(err, "cannot start %s", options->program);
    json_t *secrets = sl_env_from_secrets(&arena, entry);
    sl_redact_learn_url_parts(options->secret_forms, secrets);
    sl_redact_learn(options->secret_forms, secrets);

    sl_child *child = sl_alloc(sizeof *child);
    *child = (sl_child){
        .janitor = sl_janitor_ref(janitor),
        .subject = sl_strdup(options->subject),
        .folder = SL_TAKE(folder),
        .for_one_call = options->for_one_call,
        .busy = true,
        .memory_limit = entry ? entry->memory_bytes : 0,
        .on_line = options->on_line,
        .on_output = options->on_output,
        .on_exit = options->on_exit,
        .userdata = options->userdata,
    };
    r = spawn(loop, child, options, packed_env, rules, in, out.fds[1], errors.fds[1]);
    if (r < 0) {
        child_free(child);
        return sl_error_set(err, r, "cannot start %s: %s", options->program, uv_strerror(r));
    }
    child->out =
        sl_output_open(loop, out.fds[0], child->subject, options->secret_forms, filter_line, child);
    child->errors = sl_output_open(loop, errors.fds[0], child->subject, options->secret_forms,
                                   filter_error_line, child);
    out.fds[0] = errors.fds[0] = -1;
    if (child->memory_limit)
        uv_timer_start(&child->sweep, on_memory_check, MEMORY_CHECK_MS, 0);
    *ret = child;
    return 0;
}

pid_t sl_child_pid(const sl_child *child)
{
    return child->process.pid;
}

int sl_child_exit_status(const sl_child *child)
{
    return child->exit_status;
}

const char *sl_child_folder(const sl_child *child)
{
    return child->folder;
}

void sl_child_stop(sl_child *child, int signal_number)
{
    if (!child)
        return;
    child->on_output = NULL;
    signal_group(child, signal_number);
}
