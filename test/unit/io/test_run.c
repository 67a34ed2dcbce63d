#include <errno.h>
#include <stdlib.h>

#include "io/run.h"
#include "support/check.h"

#define SH(script) SL_STRINGS("sh", "-c", script)

static bool always(void *userdata)
{
    (void)userdata;
    return true;
}

static const struct row {
    const char *name;
    sl_process command;
    int code;
    const char *want; /* all of the output, or a part of the error */
} rows[] = {
    {"arguments meet no shell", {SL_STRINGS("echo", "$HOME; *")}, 0, "$HOME; *\n"},
    {"input", {SL_STRINGS("cat"), .input = "in"}, 0, "in"},
    {"no input", {SL_STRINGS("cat")}, 0, ""},
    {"a folder", {SL_STRINGS("pwd"), .directory = "/"}, 0, "/\n"},
    {"the environment",
     {SH("echo $KEPT ${GONE-gone} $NEW"), SL_STRINGS("GONE", "NEW=1", "NEW=2")},
     0,
     "kept gone 2\n"},
    {"complaints are not output", {SH("echo a; echo b >&2")}, 0, "a\n"},
    {"what it leaves running is not waited for", {SH("sleep 600 & echo a")}, 0, "a\n"},
    {"a failure in its own words", {SH("echo broken >&2; exit 1")}, -ECHILD, "sh: broken"},
    {"the end of a long complaint", {SH("seq 50000 >&2; exit 1")}, -ECHILD, "49999\n50000"},
    {"a silent failure", {SH("exit 3")}, -ECHILD, "exited with status 3"},
    {"a signal", {SH("kill -KILL $$")}, -ECHILD, "killed by signal 9"},
    {"no such program", {SL_STRINGS("sluice-absent")}, -ENOENT, "not installed: put it on PATH"},
    {"too much output", {SL_STRINGS("yes"), .max_bytes = 100}, -E2BIG, "more than 100 bytes"},
    {"a deadline", {SL_STRINGS("sleep", "600"), .deadline = {1}}, -ETIMEDOUT, "sleep: timed out"},
    {"a cancellation", {SL_STRINGS("sleep", "600"), .deadline = {0, always}}, -ECANCELED, "cancel"},
    {"no such folder", {SL_STRINGS("pwd"), .directory = "/dev/null"}, -ENOTDIR, "cannot start"},
    {"limits reach the program's children",
     {SH("sh -c 'ulimit -d; ulimit -t'; true"), .limits = {64 * SL_MIB, 9}},
     0,
     "65536\n10\n"},
    {"a child that loops is stopped at the CPU time limit",
     {SH("sh -c 'while :; do :; done' || exit 1"), .limits.cpu_seconds = 1},
     -SL_ECPULIMIT,
     "sh: stopped at its CPU time limit of 1s"},
    {"running out of memory is seen before a long stack trace",
     {SH("(echo fatal error: runtime: out of memory; seq 50000) >&2; exit 2"),
      .limits = {64 * SL_MIB}},
     -SL_EMEMORYLIMIT,
     "sh: stopped at its memory limit of 64 MiB"},
    {"a server that is out of memory is not the program's limit",
     {SH("echo remote: fatal: Out of memory >&2; exit 1"), .limits = {64 * SL_MIB}},
     -ECHILD,
     "remote: fatal"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_BUF output = {0};
    sl_error err;
    assert_int_equal(sl_run(&row->command, &output, &err), row->code);
    if (row->code)
        assert_contains(err.text, row->want);
    else
        assert_string_equal(sl_buf_text(&output), row->want);
}

int main(void)
{
    setenv("KEPT", "kept", true);
    setenv("GONE", "here", true);
    return RUN_ROWS(rows, check_row);
}
