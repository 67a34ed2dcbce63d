#include "io/reexec.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"
#include "io/confine.h"
#include "io/file.h"

typedef SL_LIST(pid_t) group_list;

/* A message is a group's id when the group begins, and minus its id when it is gone. */
static void tell_janitor(int janitor_fd, pid_t message)
{
    if (janitor_fd > 0)
        send(janitor_fd, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

bool sl_die_with_parent(pid_t parent, int janitor_fd)
{
    tell_janitor(janitor_fd, getpid());
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return getppid() == parent;
}

void sl_report_group_gone(int janitor_fd, pid_t group)
{
    tell_janitor(janitor_fd, -group);
}

static void forget_group(group_list *groups, pid_t gone)
{
    SL_EACH (group, *groups) {
        if (*group == gone) {
            *group = groups->items[--groups->count];
            return;
        }
    }
}

static _Noreturn void run_janitor(const char *folder)
{
    prctl(PR_SET_NAME, "sluice-janitor");
    /* A service manager signals every process at once, and this one must be the last to go. */
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
    closefrom(SL_REEXEC_SOCKET_FD + 1);

    sl_arena arena = {0};
    group_list groups = {0};
    pid_t message = 0;
    while (TEMP_FAILURE_RETRY(recv(SL_REEXEC_SOCKET_FD, &message, sizeof message, 0)) ==
           sizeof message) {
        if (message > 1)
            *SL_PUSH(&arena, groups) = message;
        else
            forget_group(&groups, -message);
    }
    SL_EACH (group, groups)
        kill(-*group, SIGKILL);
    sl_folder_remove(folder);
    _exit(0);
}

static bool first_line_has_carriage_return(const char *program)
{
    char start[256] = "";
    SL_AUTO_CLOSE int fd = open(program, O_RDONLY | O_CLOEXEC);
    return read(fd, start, sizeof start - 1) > 0 && start[0] == '#' &&
           start[strcspn(start, "\r\n")] == '\r';
}

static const char *explain(int code, const char *program)
{
    if (code == ENOEXEC)
        return "it is built for another CPU or system, or is a script without a #! line";
    if (code == ENOENT && first_line_has_carriage_return(program))
        return "its #! line ends in a carriage return: save it with LF line endings, not CRLF";
    if (code == ENOENT && access(program, F_OK) == 0)
        return "its interpreter or dynamic loader is not installed";
    return strerror(code);
}

/* Each variable ends with its zero byte. */
int sl_reexec_pack_environment(char *const *env)
{
    SL_AUTO_BUF packed = {0};
    for (; *env; env++)
        sl_buf_append(&packed, *env, strlen(*env) + 1);
    int fd = memfd_create("environment", MFD_CLOEXEC);
    if (fd >= 0 && pwrite(fd, sl_buf_text(&packed), packed.length, 0) != (ssize_t)packed.length)
        sl_close(&fd);
    return fd;
}

/* NULL, with errno set, if that fails. */
static char **unpack_environment(sl_arena *arena)
{
    struct stat info;
    if (fstat(SL_REEXEC_ENV_FD, &info) < 0)
        return NULL;
    char *packed = SL_NEW(arena, char, (size_t)info.st_size + 1);
    if (pread(SL_REEXEC_ENV_FD, packed, (size_t)info.st_size, 0) != info.st_size)
        return NULL;
    SL_LIST(char *) env = {0};
    for (char *at = packed; at < packed + info.st_size; at += strlen(at) + 1)
        *SL_PUSH(arena, env) = at;
    *SL_PUSH(arena, env) = NULL;
    return env.items;
}

static _Noreturn void run_trampoline(const char *parent, char **argv, bool confined)
{
    int64_t pid = 0;
    if (!sl_parse_int(parent, &pid) || !sl_die_with_parent((pid_t)pid, SL_REEXEC_SOCKET_FD))
        _exit(SL_EXIT_CANNOT_RUN);

    if (confined && !sl_confine_enter(SL_REEXEC_RULES_FD)) {
        fprintf(stderr, "cannot isolate %s: %s\n", argv[0], strerror(errno));
        _exit(SL_EXIT_CANNOT_RUN);
    }

    sl_arena arena = {0};
    char **env = unpack_environment(&arena);
    if (env) {
        /* gRPC marks its sockets close-on-exec only after it has made them. */
        closefrom(STDERR_FILENO + 1);
        execve(argv[0], argv, env);
    }
    int code = errno;
    fprintf(stderr, "cannot run %s: %s%s\n", argv[0], code == ENOEXEC ? "exec format error: " : "",
            explain(code, argv[0]));
    _exit(SL_EXIT_CANNOT_RUN);
}

void sl_reexec_dispatch(int argc, char **argv)
{
    if (argc >= 2 && sl_equal(argv[1], SL_REEXEC_JANITOR))
        run_janitor(argv[2]);
    if (argc >= 4 && sl_one_of(argv[1], SL_STRINGS(SL_REEXEC_TRAMPOLINE, SL_REEXEC_CONFINED)))
        run_trampoline(argv[2], argv + 3, sl_equal(argv[1], SL_REEXEC_CONFINED));
}

const char *sl_install_prefix(sl_arena *arena)
{
    char *prefix = sl_arena_own(arena, realpath(SL_REEXEC_PROGRAM, NULL));
    for (int level = 0; prefix && level < 2 && strchr(prefix, '/'); level++)
        *strrchr(prefix, '/') = '\0';
    return sl_or(prefix, "");
}
