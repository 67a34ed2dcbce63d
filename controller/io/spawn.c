#include "io/spawn.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "io/confine.h"
#include "io/reexec.h"

typedef struct launch {
    const sl_process *process;
    char **environment;
    const int *fds;
    int rules;
    pid_t parent;
    volatile int failure; /* an errno, set by the child */
} launch;

static bool lower_limit(int resource, rlim_t most)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) < 0)
        return false;
    limit.rlim_cur = limit.rlim_max = SL_MIN(limit.rlim_cur, most);
    return setrlimit(resource, &limit) == 0;
}

/* RLIMIT_DATA counts the memory that a program can write to. RLIMIT_AS would also count the address
 * space that Go only reserves, and the packs that git maps.
 *
 * The kernel measures CPU time by sampling. The extra second makes sure that a program that it
 * kills has really used more than its limit, which is how sl_run() tells why it died. */
static bool apply_limits(sl_process_limits limits)
{
    if (limits.memory_bytes &&
        !(lower_limit(RLIMIT_DATA, limits.memory_bytes) && lower_limit(RLIMIT_CORE, 0)))
        return false;
    return !limits.cpu_seconds || lower_limit(RLIMIT_CPU, (rlim_t)limits.cpu_seconds + 1);
}

/* Shares the parent's memory, so it may only make system calls. Returns only if it fails. */
static void become_program(const launch *self)
{
    const sl_process *process = self->process;
    for (int number = 1; number < NSIG; number++)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);

    /* A session of its own gives it a process group to kill, and no terminal to prompt on. */
    if (setsid() < 0 || !sl_die_with_parent(self->parent, process->janitor_fd))
        return;
    if (self->rules >= 0 && !sl_confine_enter(self->rules))
        return;
    for (int i = 0; i < 3; i++)
        if (dup2(self->fds[i], i) < 0)
            return;
    closefrom(3);
    if ((process->directory && chdir(process->directory) < 0) || !apply_limits(process->limits))
        return;

    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execvpe(process->argv[0], (char *const *)process->argv, self->environment);
}

/* posix_spawn() can set neither limits nor a parent-death signal, and fork() would copy the page
 * tables of the whole cache for every run of git. */
static pid_t start_child(launch *self)
{
    /* NOLINTBEGIN(*vfork,*Vfork) */
    pid_t pid = vfork();
    if (pid == 0) {
        become_program(self);
        self->failure = errno;
        _exit(SL_EXIT_CANNOT_RUN);
    }
    /* NOLINTEND(*vfork,*Vfork) */
    return pid;
}

int sl_spawn(const sl_process *process, char **environment, const int fds[3], int rules, pid_t *ret)
{
    /* None of our signal handlers may run in the child. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    launch self = {process, environment, fds, rules, getpid()};
    pid_t pid = start_child(&self);
    int failure = pid < 0 ? errno : self.failure;
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    if (failure && pid > 0) {
        sl_report_group_gone(process->janitor_fd, pid);
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    }
    *ret = pid;
    return -failure;
}
