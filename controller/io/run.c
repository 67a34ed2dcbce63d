#include "io/run.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"
#include "io/file.h"

#define ERROR_TAIL_BYTES 700
#define POLL_MS 100

static bool same_name(const char *a, const char *b)
{
    size_t length = strcspn(a, "=");
    return length == strcspn(b, "=") && strncmp(a, b, length) == 0;
}

static bool overridden(const char *variable, const char *const *changes)
{
    for (; changes && *changes; changes++)
        if (same_name(variable, *changes))
            return true;
    return false;
}

char **sl_environment(sl_arena *arena, const char *const *changes)
{
    SL_LIST(char *) variables = {0};
    for (char **variable = environ; *variable; variable++)
        if (!overridden(*variable, changes))
            *SL_PUSH(arena, variables) = *variable;
    for (; changes && *changes; changes++)
        if (strchr(*changes, '=') && !overridden(*changes, changes + 1))
            *SL_PUSH(arena, variables) = sl_arena_strdup(arena, *changes);
    *SL_PUSH(arena, variables) = NULL;
    return variables.items;
}

/* Returns an errno, as posix_spawn does. */
static int spawn(const sl_process *process, const int fds[3], pid_t *ret)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int i = 0; i < 3; i++)
        posix_spawn_file_actions_adddup2(&actions, fds[i], i);
    posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    if (process->directory)
        posix_spawn_file_actions_addchdir_np(&actions, process->directory);

    /* A session of its own gives it a process group to kill, and no terminal to prompt on. */
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    SL_AUTO_ARENA arena = {0};
    int code = posix_spawnp(ret, process->argv[0], &actions, &attributes,
                            (char *const *)process->argv, sl_environment(&arena, process->env));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static bool has_exited(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

/* Reads both pipes until the program has exited and they have nothing more. It does not wait for
 * them to close, since a daemon that the program started may hold them for ever. */
static int collect(const sl_process *process, pid_t pid, struct pollfd pipes[2], sl_buf sinks[2],
                   sl_error *err)
{
    size_t limit = process->max_bytes ? process->max_bytes : 32 * SL_MIB;
    for (;;) {
        int r = sl_deadline_check(&process->deadline, err);
        if (r < 0)
            return r;
        bool exited = has_exited(pid);
        bool closed = pipes[0].fd < 0 && pipes[1].fd < 0;
        int ready = poll(pipes, 2, exited ? 0 : closed ? 1 : POLL_MS);
        if (ready == 0 && exited)
            return 0;

        for (size_t i = 0; ready > 0 && i < 2; i++) {
            char chunk[16384];
            ssize_t n = pipes[i].revents ? read(pipes[i].fd, chunk, sizeof chunk) : -1;
            if (n > 0)
                sl_buf_append(&sinks[i], chunk, (size_t)n);
            else if (n == 0)
                pipes[i].fd = -1;
        }
        if (sinks[1].length > ERROR_TAIL_BYTES)
            sl_buf_consume(&sinks[1], sinks[1].length - ERROR_TAIL_BYTES);
        if (sinks[0].length > limit)
            return sl_error_set(err, -E2BIG, "printed more than %zu bytes", limit);
    }
}

static int judge(int status, sl_buf *error_output, sl_error *err)
{
    if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return 0;
    const char *words = error_output->data ? sl_trim(error_output->data) : "";
    if (*words)
        return sl_error_set(err, -ECHILD, "%s", words);
    if (WIFSIGNALED(status))
        return sl_error_set(err, -ECHILD, "killed by signal %d", WTERMSIG(status));
    return sl_error_set(err, -ECHILD, "exited with status %d", WEXITSTATUS(status));
}

static int supervise(const sl_process *process, pid_t pid, int out, int errors, sl_buf *output,
                     sl_error *err)
{
    struct pollfd pipes[2] = {{.fd = out, .events = POLLIN}, {.fd = errors, .events = POLLIN}};
    sl_buf sinks[2] = {0};
    int r = collect(process, pid, pipes, sinks, err);

    /* Not yet reaped, so the id is still this group's. */
    kill(-pid, SIGKILL);
    int status = 0;
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (r == 0)
        r = judge(status, &sinks[1], err);
    if (output)
        sl_buf_append(output, sinks[0].data, sinks[0].length);
    sl_buf_done(&sinks[0]);
    sl_buf_done(&sinks[1]);
    return r;
}

static int make_pipe(int *ret_read, int *ret_write)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    *ret_read = ends[0];
    *ret_write = ends[1];
    return 0;
}

int sl_run(const sl_process *process, sl_buf *output, sl_error *err)
{
    const char *program = process->argv[0];

    /* Input comes from a file in memory, so there is no pipe to keep fed. */
    SL_AUTO_CLOSE int in = memfd_create("input", MFD_CLOEXEC);
    SL_AUTO_CLOSE int out = -1, errors = -1, child_out = -1, child_errors = -1;
    const char *input = sl_or(process->input, "");
    if (in < 0 || pwrite(in, input, strlen(input), 0) != (ssize_t)strlen(input) ||
        make_pipe(&out, &child_out) < 0 || make_pipe(&errors, &child_errors) < 0)
        return sl_error_errno(err, "cannot start %s", program);

    pid_t pid = 0;
    errno = spawn(process, (int[]){in, child_out, child_errors}, &pid);
    if (errno == ENOENT && !strchr(program, '/'))
        return sl_error_set(err, -ENOENT, "%s is not installed: put it on PATH", program);
    if (errno)
        return sl_error_errno(err, "cannot start %s", program);
    sl_close(&child_out);
    sl_close(&child_errors);

    int r = supervise(process, pid, out, errors, output, err);
    return r < 0 ? sl_error_wrap(err, r, "%s", program) : 0;
}
