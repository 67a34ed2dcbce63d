#include "io/run.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/clock.h"
#include "base/text.h"
#include "io/confine.h"
#include "io/file.h"
#include "io/reexec.h"
#include "io/spawn.h"

#define KEPT_ERROR_BYTES (64 * SL_KIB)
#define SHOWN_ERROR_BYTES 700
#define POLL_MS 100
#define DATA_SIZE_FIELD "\nVmData:" /* in KiB */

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

typedef struct child {
    const sl_process *process;
    pid_t pid;
    sl_buf output, errors; /* `errors` keeps only the end of the standard error */
    bool out_of_memory;
    int status;
    struct rusage usage; /* includes the processes that the program waited for */
} child;

/* The kernel enforces the memory limit by failing an allocation, so only the program can report
 * that it hit the limit. Go, git and Jsonnet begin that report with one of these. */
static bool reports_no_memory(const char *text, const char *prefix)
{
    static const char *const openings[] = {
        "fatal error: runtime: out of memory",
        "fatal error: out of memory",
        "fatal error: runtime: cannot allocate memory",
        "fatal: Out of memory",
        "FATAL ERROR: a memory allocation error occurred",
        "terminate called after throwing an instance of 'std::bad_alloc'",
    };
    for (const char *line = text; *line; line += strspn(line, "\n")) {
        const char *words = sl_or(sl_skip_prefix(line, sl_or(prefix, "")), line);
        for (size_t i = 0; i < SL_COUNT(openings); i++)
            if (sl_skip_prefix(words, openings[i]))
                return true;
        line = strchrnul(line, '\n');
    }
    return false;
}

/* vfork() returns a moment before the child stops sharing our memory. */
static bool has_left_our_image(pid_t pid)
{
    SL_AUTO_FREE char *path = sl_format("/proc/%d/exe", pid);
    struct stat ours, its;
    return stat(SL_REEXEC_PROGRAM, &ours) == 0 && stat(path, &its) == 0 &&
           (ours.st_ino != its.st_ino || ours.st_dev != its.st_dev);
}

/* Go reserves address space, and later maps memory over it. Linux checks such a mapping against the
 * memory that was in use before it, so RLIMIT_DATA lets one allocation of any size through. */
static bool is_past_memory_limit(const child *self)
{
    size_t limit = self->process->limits.memory_bytes;
    if (!limit || !has_left_our_image(self->pid))
        return false;
    SL_AUTO_ARENA arena = {0};
    const char *status = NULL;
    sl_file_text(&arena, sl_arena_format(&arena, "/proc/%d/status", self->pid), &status, NULL);
    const char *kib = sl_after(status, DATA_SIZE_FIELD);
    return kib && strtoull(kib, NULL, 10) > limit / SL_KIB;
}

static int fail_for_memory(const child *self, sl_error *err)
{
    return sl_error_set(err, -SL_EMEMORYLIMIT, "stopped at its memory limit of %zu MiB",
                        self->process->limits.memory_bytes / SL_MIB);
}

static bool has_exited(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) < 0 || info.si_pid != 0;
}

/* Reads both pipes until the program has exited and they have nothing more. It does not wait for
 * them to close, since a daemon that the program started may hold them for ever. */
static int collect(child *self, struct pollfd pipes[2], sl_error *err)
{
    const sl_process *process = self->process;
    sl_buf *sinks[2] = {&self->output, &self->errors};
    size_t limit = process->max_bytes ? process->max_bytes : 32 * SL_MIB;
    for (;;) {
        int r = sl_deadline_check(&process->deadline, err);
        if (r < 0)
            return r;
        bool exited = has_exited(self->pid);
        bool closed = pipes[0].fd < 0 && pipes[1].fd < 0;
        int ready = poll(pipes, 2, exited ? 0 : closed ? 1 : POLL_MS);
        if (ready == 0 && !closed && is_past_memory_limit(self))
            return fail_for_memory(self, err);
        if (ready == 0 && exited)
            return 0;

        for (size_t i = 0; ready > 0 && i < 2; i++) {
            char chunk[16384];
            ssize_t n = pipes[i].revents ? read(pipes[i].fd, chunk, sizeof chunk) : -1;
            if (n > 0)
                sl_buf_append(sinks[i], chunk, (size_t)n);
            else if (n == 0)
                pipes[i].fd = -1;
        }
        if (ready > 0 && pipes[1].revents)
            self->out_of_memory |=
                reports_no_memory(sl_buf_text(&self->errors), process->child_prefix);
        if (self->errors.length > KEPT_ERROR_BYTES)
            sl_buf_consume(&self->errors, self->errors.length - KEPT_ERROR_BYTES);
        if (self->output.length > limit)
            return sl_error_set(err, -E2BIG, "printed more than %zu bytes", limit);
    }
}

static int check_limits(const child *self, sl_error *err)
{
    sl_process_limits limits = self->process->limits;
    if (limits.memory_bytes && self->out_of_memory)
        return fail_for_memory(self, err);
    struct timeval used;
    timeradd(&self->usage.ru_utime, &self->usage.ru_stime, &used);
    if (limits.cpu_seconds && used.tv_sec >= limits.cpu_seconds)
        return sl_error_set(err, -SL_ECPULIMIT, "stopped at its CPU time limit of %s",
                            sl_duration_format(limits.cpu_seconds * SL_SECOND).text);
    return 0;
}

static int judge(child *self, sl_error *err)
{
    if (WIFEXITED(self->status) && WEXITSTATUS(self->status) == 0)
        return 0;
    int r = check_limits(self, err);
    if (r < 0)
        return r;

    const char *words = self->errors.data ? sl_trim(self->errors.data) : "";
    if (self->process->redact)
        words = self->process->redact(words, self->process->userdata);
    size_t length = strlen(words);
    if (length > 0)
        return sl_error_set(err, -ECHILD, "%s", words + length - SL_MIN(length, SHOWN_ERROR_BYTES));
    if (WIFSIGNALED(self->status))
        return sl_error_set(err, -ECHILD, "killed by signal %d", WTERMSIG(self->status));
    return sl_error_set(err, -ECHILD, "exited with status %d", WEXITSTATUS(self->status));
}

static int supervise(child *self, int out, int errors, sl_buf *output, sl_error *err)
{
    struct pollfd pipes[2] = {{.fd = out, .events = POLLIN}, {.fd = errors, .events = POLLIN}};
    int r = collect(self, pipes, err);

    /* The program is not reaped yet, so no other group can have its id. */
    kill(-self->pid, SIGKILL);
    sl_report_group_gone(self->process->janitor_fd, self->pid);
    TEMP_FAILURE_RETRY(wait4(self->pid, &self->status, 0, &self->usage));
    if (r == 0)
        r = judge(self, err);
    if (output)
        sl_buf_append(output, self->output.data, self->output.length);
    sl_buf_done(&self->output);
    sl_buf_done(&self->errors);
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

    SL_AUTO_CLOSE int rules = -1;
    int r = process->confinement ? sl_confine_prepare(process->confinement, &rules, err) : 0;
    if (r < 0)
        return sl_error_wrap(err, r, "cannot start %s", program);

    SL_AUTO_ARENA arena = {0};
    child self = {process};
    errno = -sl_spawn(process, sl_environment(&arena, process->env),
                      (int[]){in, child_out, child_errors}, rules, &self.pid);
    if (errno == ENOENT && !strchr(program, '/'))
        return sl_error_set(err, -ENOENT, "%s is not installed: put it on PATH", program);
    if (errno)
        return sl_error_errno(err, "cannot start %s", program);
    sl_close(&child_out);
    sl_close(&child_errors);

    r = supervise(&self, out, errors, output, err);
    return r < 0 ? sl_error_wrap(err, r, "%s", program) : 0;
}
