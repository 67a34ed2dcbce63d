/* run.h: runs a program to its end, without a shell. Any thread; never the loop's. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "io/deadline.h"

/* For a program, and separately for each process that it starts. 0 means no limit. */
typedef struct sl_process_limits {
    size_t memory_bytes;
    int64_t cpu_seconds;
    bool isolate; /* whether to confine a program that can be; see sl_process.confinement */
} sl_process_limits;

typedef struct sl_process {
    const char *const *argv; /* NULL-terminated; argv[0] is looked up on PATH. No secrets here. */
    /* NULL-terminated changes to our environment: "NAME=value" sets, and "NAME" removes. */
    const char *const *env;
    const char *directory;
    const char *input;    /* for its standard input, which is otherwise empty */
    size_t max_bytes;     /* of its standard output; 32 MiB unless it is given */
    sl_deadline deadline; /* past it, the program's whole process group is killed */
    sl_process_limits limits;
    const struct sl_confinement *confinement; /* optional; see confine.h */
    /* Optional: what the program puts before the errors of its own children, such as "remote: ". */
    const char *child_prefix;
    /* The program dies with this process. With a janitor (see reexec.h), so do its children. */
    int janitor_fd;
    /* Optional: takes secrets out of its standard error, before that is cut to fit an sl_error. */
    const char *(*redact)(const char *text, void *userdata);
    void *userdata;
} sl_process;

/* Appends the program's standard output to `output`, which may be NULL. Fails with -ENOENT if there
 * is no such program, -ETIMEDOUT, -ECANCELED, -E2BIG, -SL_EMEMORYLIMIT or -SL_ECPULIMIT. If it
 * exits with anything but 0 for another reason, the code is -ECHILD and the text is the end of its
 * standard error. */
int sl_run(const sl_process *process, sl_buf *output, sl_error *err);

/* Our environment with `changes` made as in sl_process.env. It lives as long as the arena. */
struct sl_arena;
char **sl_environment(struct sl_arena *arena, const char *const *changes);
