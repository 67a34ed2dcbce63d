#include "io/janitor.h"

#include <string.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "io/confine.h"
#include "io/file.h"
#include "io/reexec.h"

/* A socket's path has at most 107 bytes. This leaves a plugin 45 for its own part. */
#define MAX_TMPDIR_LENGTH 40

struct sl_janitor {
    uv_process_t process;
    bool running;
    int fd;
    char *folder;
    unsigned references; /* freed at 0, once the process has exited */
};

static void on_closed(uv_handle_t *process)
{
    sl_janitor *janitor = process->data;
    sl_folder_remove(janitor->folder);
    sl_confine_forget(janitor->folder);
    free(janitor->folder);
    free(janitor);
}

static void close_if_over(sl_janitor *janitor)
{
    if (!janitor->running && janitor->references == 0)
        uv_close((uv_handle_t *)&janitor->process, on_closed);
}

static void on_exited(uv_process_t *process, int64_t status, int signal_number)
{
    (void)status, (void)signal_number;
    sl_janitor *janitor = process->data;
    janitor->running = false;
    close_if_over(janitor);
}

static int make_root_folder(char **ret, sl_error *err)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || parent[0] != '/' || strlen(parent) > MAX_TMPDIR_LENGTH)
        parent = "/tmp";
    SL_AUTO_FREE char *path = sl_format("%s/sluice-XXXXXX", parent);
    /* With the template hidden for good, no rule covers all of the parent. So a render that starts
     * between two janitors cannot read the folder of the second. */
    sl_confine_hide(path);
    if (!mkdtemp(path))
        return sl_error_errno(err, "cannot make a folder for sockets in %s", parent);
    *ret = SL_TAKE(path);
    return 0;
}

static int spawn(uv_loop_t *loop, sl_janitor *janitor, int its_end)
{
    uv_stdio_container_t files[] = {[SL_REEXEC_SOCKET_FD] = {UV_INHERIT_FD, .data.fd = its_end}};
    return uv_spawn(loop, &janitor->process,
                    &(uv_process_options_t){
                        .exit_cb = on_exited,
                        .file = SL_REEXEC_PROGRAM,
                        .args = (char *[]){"sluice", SL_REEXEC_JANITOR, janitor->folder, NULL},
                        .flags = UV_PROCESS_DETACHED, /* out of reach of a signal to our group */
                        .stdio_count = SL_COUNT(files),
                        .stdio = files,
                    });
}

static int start(uv_loop_t *loop, bool for_sockets, sl_janitor **ret, sl_error *err)
{
    SL_AUTO_FOLDER char *folder = NULL;
    int r = for_sockets ? make_root_folder(&folder, err) : 0;
    if (r < 0)
        return r;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return sl_error_errno(err, "cannot start the janitor process");
    SL_AUTO_CLOSE int its_end = ends[1];

    sl_confine_hide(folder);
    sl_janitor *janitor = sl_alloc(sizeof *janitor);
    *janitor = (sl_janitor){.fd = ends[0], .folder = SL_TAKE(folder), .references = 1};
    r = spawn(loop, janitor, its_end);
    janitor->process.data = janitor;
    if (r < 0) {
        sl_janitor_unref(janitor);
        return sl_error_set(err, r, "cannot start the janitor process: %s", uv_strerror(r));
    }
    janitor->running = true;
    *ret = janitor;
    return 0;
}

int sl_janitor_ensure(uv_loop_t *loop, bool for_sockets, sl_janitor **janitor, sl_error *err)
{
    if (*janitor && !(*janitor)->running)
        sl_janitor_unref(SL_TAKE(*janitor));
    return *janitor ? 0 : start(loop, for_sockets, janitor, err);
}

sl_janitor *sl_janitor_ref(sl_janitor *janitor)
{
    janitor->references++;
    return janitor;
}

void sl_janitor_unref(sl_janitor *janitor)
{
    if (!janitor || --janitor->references > 0)
        return;
    sl_close(&janitor->fd);
    close_if_over(janitor);
}

int sl_janitor_fd(const sl_janitor *janitor)
{
    return janitor->fd;
}

int sl_janitor_make_folder(sl_janitor *janitor, char **ret, sl_error *err)
{
    return sl_folder_make_unique(janitor->folder, ret, err);
}
