/* Changes of an entry, with real processes. This program is the plugin too. */
#include <sluice/plugin.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "io/file.h"
#include "io/reexec.h"
#include "plugin/plugins.h"
#include "support/check.h"

typedef struct bench {
    sl_arena arena;
    char *folder;
    const char *program; /* a wrapper around this one */
    uv_loop_t loop;
    uv_timer_t tick;
    sl_plugins *plugins;
    const char *answer; /* the last call's message or error */
    pid_t pid;          /* of the process that last answered */
    sl_strings warnings;
} bench;

#define WAIT_UNTIL(b, condition)                                                                   \
    for (int64_t until_ms = sl_monotonic_ms() + SL_MINUTE; !(condition);                           \
         uv_run(&(b)->loop, UV_RUN_ONCE))                                                          \
    assert_true(sl_monotonic_ms() < until_ms)

static void write_program(bench *b, const char *first)
{
    SL_AUTO_FREE char *self = realpath(SL_REEXEC_PROGRAM, NULL);
    SL_AUTO_FREE char *text = sl_format("#!/bin/sh\n%s\nexec '%s' serve \"$@\"\n", first, self);
    assert_int_equal(sl_file_write(b->program, text, strlen(text), 0700, NULL), 0);
}

static bool always(void *userdata)
{
    return userdata;
}

static void on_warning(const char *reason, const char *message, void *userdata)
{
    bench *b = userdata;
    *SL_PUSH(&b->arena, b->warnings) = sl_arena_format(&b->arena, "%s: %s", reason, message);
}

static void on_tick(uv_timer_t *tick)
{
    (void)tick;
}

static int open_bench(void **state)
{
    bench *b = *state = sl_alloc(sizeof *b);
    uv_loop_init(&b->loop);
    uv_timer_init(&b->loop, &b->tick);
    uv_timer_start(&b->tick, on_tick, 10, 10);
    assert_int_equal(sl_folder_make_unique(sl_or(getenv("TMPDIR"), "/tmp"), &b->folder, NULL), 0);
    b->program = sl_arena_format(&b->arena, "%s/program", b->folder);
    write_program(b, "");
    sl_plugins_options options = {b->folder, .may_call = always, .userdata = b,
                                  .observer = {.warn = on_warning, .userdata = b}};
    return sl_plugins_new(&b->loop, &options, &b->plugins, NULL);
}

static int close_bench(void **state)
{
    SL_AUTO_FREE bench *b = *state;
    sl_plugins_close(b->plugins);
    uv_close((uv_handle_t *)&b->tick, NULL);
    uv_run(&b->loop, UV_RUN_DEFAULT);
    sl_folder_discard(&b->folder);
    sl_arena_done(&b->arena);
    return uv_loop_close(&b->loop);
}

/* The version "bad" exits, "mute" hangs, and "late" exits until a file is there. */
static void configure(bench *b, const char *version, const char *keys)
{
    const char *list = sl_arena_format(
        &b->arena,
        "[{name: p, location: 'file://%s', args: [%s, '%s/mended'], errorBackoff: 300ms, %s}]",
        b->program, version, b->folder, keys);
    json_t *data = sl_arena_pack(&b->arena, "{s:s}", "stepPlugins", list);
    assert_int_equal(sl_plugins_configure(b->plugins, data, NULL, NULL, NULL), 0);
}

static void on_reply(const sl_reply *reply, void *userdata)
{
    bench *b = userdata;
    b->answer =
        sl_arena_strdup(&b->arena, sl_or(reply->error, sl_json_str(reply->body, "message")));
    if (reply->code == 0)
        b->pid = (pid_t)strtol(strrchr(b->answer, ' '), NULL, 10);
}

static const char *call(bench *b)
{
    json_t *request = sl_arena_pack(&b->arena, "{}");
    b->answer = NULL;
    sl_plugins_start(b->plugins, &(sl_plugin_call){"p", "StepPlugin/Abort", request}, on_reply, b);
    WAIT_UNTIL(b, b->answer);
    return b->answer;
}

static sl_plugin_status status_of(bench *b)
{
    sl_plugin_statuses all = {0};
    sl_plugins_list(b->plugins, &b->arena, &all);
    SL_EACH (each, all)
        if (sl_equal(each->name, "p"))
            return *each;
    return (sl_plugin_status){0};
}

static bool is_in(bench *b, const char *state)
{
    return sl_equal(status_of(b).state, state);
}

static bool is_gone(pid_t pid)
{
    return kill(pid, 0) < 0;
}

/* Returns the process of v1, which serves on. */
static pid_t fail_to_upgrade(bench *b, const char *version)
{
    configure(b, "v1", "");
    assert_contains(call(b), "v1 in");
    configure(b, version, "");
    WAIT_UNTIL(b, is_in(b, "UpgradeFailed"));
    return b->pid;
}

static void the_old_process_serves_until_a_retry_succeeds(void **state)
{
    bench *b = *state;
    pid_t old = fail_to_upgrade(b, "late");
    assert_contains(call(b), "v1 in");
    assert_int_equal(b->pid, old);
    assert_string_equal(status_of(b).version, "v1");
    assert_contains(status_of(b).last_error, "exited with status 2: late is broken");

    sl_file_write(sl_arena_format(&b->arena, "%s/mended", b->folder), "", 0, 0600, NULL);
    WAIT_UNTIL(b, is_gone(old));
    assert_contains(call(b), "late in");
    assert_int_equal(b->warnings.count, 1);
    assert_contains(b->warnings.items[0], "PluginUpgradeFailed: plugin p: the new version has");
}

static size_t count_tries(bench *b)
{
    SL_AUTO_BUF marks = {0};
    SL_AUTO_FREE char *path = sl_format("%s/tries", b->folder);
    sl_file_read(path, SL_MIB, &marks, NULL);
    return marks.length;
}

/* Leaves the version "bad" failing with another error at each try. */
static void fail_to_upgrade_in_new_words(bench *b)
{
    write_program(b, sl_arena_format(&b->arena,
                                     "[ $1 = bad ] && echo >>'%s/tries' && echo in $$ && exit 1",
                                     b->folder));
    fail_to_upgrade(b, "bad");
}

static void the_first_error_of_an_upgrade_is_the_one_shown(void **state)
{
    bench *b = *state;
    fail_to_upgrade_in_new_words(b);
    const char *first = sl_arena_strdup(&b->arena, status_of(b).last_error);
    int64_t first_ms = status_of(b).last_error_ms;
    WAIT_UNTIL(b, count_tries(b) >= 3);
    assert_string_equal(status_of(b).last_error, first);
    assert_int_equal(status_of(b).last_error_ms, first_ms);
    assert_int_equal(b->warnings.count, 1);
}

static void the_retries_of_an_upgrade_slow_down_past_error_backoff(void **state)
{
    bench *b = *state;
    fail_to_upgrade_in_new_words(b);
    int64_t began_ms = sl_monotonic_ms();
    WAIT_UNTIL(b, count_tries(b) >= 5);
    assert_true(sl_monotonic_ms() - began_ms >= 500 + 1000 + 2000);

    /* Once calls have no other version, they do not wait out the next pause. */
    write_program(b, "echo replaced >&2");
    kill(b->pid, SIGKILL);
    WAIT_UNTIL(b, is_in(b, "Failing"));
    assert_contains(call(b), "bad is broken");
}

static void a_memory_limit_seldom_wakes_the_loop_between_calls(void **state)
{
    bench *b = *state;
    configure(b, "v1", "memory: 4Gi");
    assert_contains(call(b), "v1 in");
    int turns = 0;
    uv_timer_start(&b->tick, on_tick, 2 * SL_SECOND, 0);
    for (; uv_is_active((uv_handle_t *)&b->tick); turns++)
        uv_run(&b->loop, UV_RUN_ONCE);
    assert_in_range(turns, 1, 15);
}

static void a_version_that_hangs_holds_no_call_for_long(void **state)
{
    bench *b = *state;
    configure(b, "v1", "");
    call(b);
    configure(b, "mute", "timeout: 3s");
    assert_contains(call(b), "v1 in");
    assert_string_equal(status_of(b).state, "Upgrading");
}

static void the_old_version_is_started_again_if_it_dies(void **state)
{
    bench *b = *state;
    pid_t old = fail_to_upgrade(b, "bad");
    kill(old, SIGKILL);
    WAIT_UNTIL(b, is_gone(old));
    assert_contains(call(b), "v1 in");
}

static void a_file_that_was_replaced_is_not_run_as_the_old_version(void **state)
{
    bench *b = *state;
    configure(b, "v1", "");
    call(b);
    write_program(b, "echo replaced >&2");
    configure(b, "v1", "sha256: 'abc'");
    assert_contains(call(b), "v1 in");
    kill(b->pid, SIGKILL);
    WAIT_UNTIL(b, is_in(b, "Failing"));
    assert_contains(call(b), "wrong checksum");
}

static void a_second_change_keeps_the_version_that_works(void **state)
{
    bench *b = *state;
    pid_t old = fail_to_upgrade(b, "bad");
    configure(b, "late", "");
    assert_contains(call(b), "v1 in");
    configure(b, "v3", "");
    WAIT_UNTIL(b, is_gone(old));
    assert_contains(call(b), "v3 in");
}

static void changing_back_keeps_the_process(void **state)
{
    bench *b = *state;
    pid_t old = fail_to_upgrade(b, "bad");
    configure(b, "v1", "");
    assert_string_equal(status_of(b).state, "Running");
    assert_null(status_of(b).last_error);
    call(b);
    assert_int_equal(b->pid, old);
}

static void a_version_that_never_ran_is_no_fallback(void **state)
{
    bench *b = *state;
    configure(b, "v1", "");
    configure(b, "bad", "");
    assert_contains(call(b), "bad is broken");
    assert_string_equal(status_of(b).state, "Failing");
}

static void an_idle_version_is_stopped_and_is_a_fallback(void **state)
{
    bench *b = *state;
    configure(b, "v1", "idleTimeout: 50ms");
    call(b);
    WAIT_UNTIL(b, is_gone(b->pid));
    assert_string_equal(status_of(b).state, "Idle");
    configure(b, "bad", "");
    assert_contains(call(b), "v1 in");
}

static void taking_something_away_stops_the_old_version_at_once(void **state)
{
    bench *b = *state;
    const char *const *changes = SL_STRINGS("disabled: true");
    for (const char *const *keys = changes; *keys; keys++) {
        configure(b, "v1", "");
        assert_contains(call(b), "v1 in");
        configure(b, "bad", *keys);
        assert_null(strstr(call(b), "v1 in"));
        WAIT_UNTIL(b, is_gone(b->pid));
    }
}

static const char *own_version;

static sluice_phase introduce(sluice_call *sdk_call, const sluice_step *step)
{
    (void)step;
    return sluice_reply_successful(sdk_call, "%s in %d", own_version, getpid());
}

static int serve(const char *version, const char *mended)
{
    if (sl_equal(version, "bad") || (sl_equal(version, "late") && access(mended, F_OK) < 0)) {
        fprintf(stderr, "%s is broken\n", version);
        _exit(2);
    }
    if (sl_equal(version, "mute"))
        pause();
    own_version = version;
    return sluice_serve(&(sluice_plugin){
        .type = "p", .version = version, .step_run = introduce, .step_abort = introduce});
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_bench, close_bench)

int main(int argc, char **argv)
{
    sl_reexec_dispatch(argc, argv);
    if (sl_equal(argv[1], "serve"))
        return serve(argv[2], argv[3]);
    const struct CMUnitTest tests[] = {
        TEST(the_old_process_serves_until_a_retry_succeeds),
        TEST(the_first_error_of_an_upgrade_is_the_one_shown),
        TEST(the_retries_of_an_upgrade_slow_down_past_error_backoff),
        TEST(a_memory_limit_seldom_wakes_the_loop_between_calls),
        TEST(a_version_that_hangs_holds_no_call_for_long),
        TEST(the_old_version_is_started_again_if_it_dies),
        TEST(a_file_that_was_replaced_is_not_run_as_the_old_version),
        TEST(a_second_change_keeps_the_version_that_works),
        TEST(changing_back_keeps_the_process),
        TEST(a_version_that_never_ran_is_no_fallback),
        TEST(an_idle_version_is_stopped_and_is_a_fallback),
        TEST(taking_something_away_stops_the_old_version_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
