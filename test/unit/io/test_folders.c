/* What is left of a child's folder once it has gone. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "io/confine.h"
#include "io/file.h"
#include "io/janitor.h"
#include "io/reexec.h"
#include "io/run.h"
#include "support/check.h"

#define NOBODY 65534

static bool can_list_confined(const char *path)
{
    return sl_run(&(sl_process){SL_STRINGS("ls", path), .confinement = &(sl_confinement){0}}, NULL,
                  NULL) == 0;
}

static void a_janitors_folder_is_hidden_only_while_it_lasts(void **state)
{
    (void)state;
    if (sl_confine_available(NULL) < 0)
        skip();
    uv_loop_t loop;
    uv_loop_init(&loop);
    sl_janitor *janitor = NULL;
    SL_AUTO_FOLDER char *folder = NULL;
    assert_int_equal(sl_janitor_ensure(&loop, true, &janitor, NULL), 0);
    assert_int_equal(sl_janitor_make_folder(janitor, &folder, NULL), 0);
    *strrchr(folder, '/') = '\0';
    assert_false(can_list_confined(folder));

    sl_janitor_unref(janitor);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    assert_int_equal(mkdir(folder, 0700), 0);
    assert_true(can_list_confined(folder));
}

/* Root would pass over the modes. Returns an exit status. */
static int remove_as_a_user(const char *folder)
{
    static const char fill[] = "mkdir -p home/cache/module home/shut/inner other && "
                               "touch home/cache/module/file home/shut/inner/file && "
                               "ln -s ../../other home/cache/link && "
                               "chmod 555 home/cache/module home/cache home other && "
                               "chmod 0 home/shut/inner home/shut";
    if (getuid() == 0 && chown(folder, NOBODY, NOBODY) < 0)
        return 1;
    if (chdir(folder) < 0 || (getuid() == 0 && setuid(NOBODY) < 0) ||
        sl_run(&(sl_process){SL_STRINGS("sh", "-c", fill)}, NULL, NULL) < 0)
        return 2;
    sl_folder_remove("home");
    struct stat other;
    if (stat("other", &other) < 0 || (other.st_mode & 0777) != 0555)
        return 3;
    return access("home", F_OK) == 0 ? 4 : 0;
}

static void folders_that_are_read_only_are_removed_too(void **state)
{
    (void)state;
    SL_AUTO_FOLDER char *folder = NULL;
    assert_int_equal(sl_folder_make_unique("/tmp", &folder, NULL), 0);
    pid_t pid = fork();
    if (pid == 0)
        _exit(remove_as_a_user(folder));
    int status = 0;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 0);
}

int main(int argc, char **argv)
{
    sl_reexec_dispatch(argc, argv);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_janitors_folder_is_hidden_only_while_it_lasts),
        cmocka_unit_test(folders_that_are_read_only_are_removed_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
