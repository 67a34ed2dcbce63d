#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/encode.h"
#include "base/text.h"
#include "io/file.h"
#include "io/reexec.h"
#include "plugin/download_cache.h"
#include "plugin/plugins.h"
#include "support/check.h"
#include "support/server.h"

#define PROGRAM "#!/bin/sh\necho the good one >&2\n"

typedef struct bench {
    sl_arena arena;
    char *folder;
    uv_loop_t loop;
    sl_plugins *plugins;
    const char *error; /* of the last call */
} bench;

static int open_bench(void **state)
{
    bench *b = *state = sl_alloc(sizeof *b);
    uv_loop_init(&b->loop);
    int r = sl_folder_make_unique(sl_or(getenv("TMPDIR"), "/tmp"), &b->folder, NULL);
    return r < 0 ? r
                 : sl_plugins_new(&b->loop, &(sl_plugins_options){b->folder}, &b->plugins, NULL);
}

static int close_bench(void **state)
{
    SL_AUTO_FREE bench *b = *state;
    sl_plugins_close(b->plugins);
    uv_run(&b->loop, UV_RUN_DEFAULT);
    sl_folder_discard(&b->folder);
    sl_arena_done(&b->arena);
    return uv_loop_close(&b->loop);
}

/* Returns once the programs are fetched. */
static void configure(bench *b, const char *list)
{
    json_t *data = sl_arena_pack(&b->arena, "{s:s}", "stepPlugins", list);
    assert_int_equal(sl_plugins_configure(b->plugins, data, NULL, NULL, NULL), 0);
    uv_run(&b->loop, UV_RUN_DEFAULT);
}

static void on_reply(const sl_reply *reply, void *userdata)
{
    bench *b = userdata;
    b->error = sl_arena_strdup(&b->arena, sl_or(reply->error, ""));
}

/* The programs here are no plugins, so the error tells which one ran, if any. */
static const char *call(bench *b)
{
    json_t *request = sl_arena_pack(&b->arena, "{}");
    sl_plugins_start(b->plugins, &(sl_plugin_call){"p", "StepPlugin/Run", request}, on_reply, b);
    while (!b->error)
        uv_run(&b->loop, UV_RUN_ONCE);
    return b->error;
}

static const char *digest(bench *b, const char *text)
{
    return sl_arena_strdup(&b->arena, sl_sha256(text, strlen(text)).hex);
}

static const char *put(bench *b, const char *name, const char *text, int64_t age_ms)
{
    const char *path = sl_arena_format(&b->arena, "%s/plugins/%s", b->folder, name);
    sl_folder_make(sl_arena_format(&b->arena, "%s/plugins", b->folder), NULL);
    assert_int_equal(sl_file_write(path, text, strlen(text), 0700, NULL), 0);
    struct timespec then = {(sl_now_ms() - age_ms) / SL_SECOND};
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
    return path;
}

static void serve_program(const char *request, sl_buf *response)
{
    (void)request;
    server_respond(response, 200, "", PROGRAM);
}

static void a_file_that_is_swapped_before_its_first_call_does_not_run(void **state)
{
    bench *b = *state;
    configure(b, sl_arena_format(&b->arena, "[{name: p, location: 'file://%s', sha256: '%s'}]",
                                 put(b, "local", PROGRAM, 0), digest(b, PROGRAM)));
    put(b, "local", "#!/bin/sh\necho another >&2\n", 0);
    assert_contains(call(b), "wrong checksum");
}

static void a_download_prunes_what_is_old_and_unlisted(void **state)
{
    bench *b = *state;
    SERVER(origin, serve_program);
    const int64_t old = SL_DOWNLOAD_LIFE_MS + SL_HOUR;
    const char *partial = sl_arena_format(&b->arena, "%s.Ab12Cd", digest(b, "partial"));
    const char *gone[] = {put(b, digest(b, "old"), "old", old), put(b, partial, "par", old)};
    const char *kept[] = {put(b, digest(b, "recent"), "recent", SL_DOWNLOAD_LIFE_MS - SL_HOUR),
                          put(b, digest(b, "listed"), "listed", old), put(b, "notes", "", old)};

    configure(b, sl_arena_format(&b->arena,
                                 "[{name: p, location: '%s'},"
                                 " {name: q, location: '%s', sha256: '%s', disabled: true}]",
                                 server_url(origin), server_url(origin), digest(b, "listed")));
    for (size_t i = 0; i < SL_COUNT(gone); i++)
        assert_int_equal(access(gone[i], F_OK), -1);
    for (size_t i = 0; i < SL_COUNT(kept); i++)
        assert_int_equal(access(kept[i], F_OK), 0);
}

static void an_emptied_cache_is_filled_again_within_the_call(void **state)
{
    bench *b = *state;
    SERVER(origin, serve_program);
    configure(b, sl_arena_format(&b->arena, "[{name: p, location: '%s'}]", server_url(origin)));
    sl_folder_remove(b->folder);
    assert_contains(call(b), "the good one");
}

static void a_damaged_copy_is_downloaded_again(void **state)
{
    bench *b = *state;
    SERVER(origin, serve_program);
    put(b, digest(b, PROGRAM), "#!/bin/sh\necho another >&2\n", 0);
    configure(b, sl_arena_format(&b->arena, "[{name: p, location: '%s', sha256: '%s'}]",
                                 server_url(origin), digest(b, PROGRAM)));
    assert_contains(call(b), "the good one");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_bench, close_bench)

int main(int argc, char **argv)
{
    sl_reexec_dispatch(argc, argv);
    const struct CMUnitTest tests[] = {
        TEST(a_file_that_is_swapped_before_its_first_call_does_not_run),
        TEST(a_download_prunes_what_is_old_and_unlisted),
        TEST(an_emptied_cache_is_filled_again_within_the_call),
        TEST(a_damaged_copy_is_downloaded_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
