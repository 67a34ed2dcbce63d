/* A call that has waited for its plugin to start. This program is the plugin too. */
#include <sluice/plugin.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "io/file.h"
#include "io/reexec.h"
#include "plugin/plugins.h"
#include "support/check.h"

static sluice_phase count(sluice_call *call, const sluice_step *step)
{
    static atomic_int calls;
    (void)step;
    return sluice_reply_successful(call, "call %d", ++calls);
}

static bool is_leading(void *leading)
{
    return *(bool *)leading;
}

static void on_reply(const sl_reply *reply, void *words)
{
    *(char **)words = sl_strdup(sl_or(reply->error, sl_json_str(reply->body, "message")));
}

static void start(sl_plugins *plugins, char **words)
{
    json_auto_t *request = json_object();
    sl_plugins_start(plugins, &(sl_plugin_call){"p", "StepPlugin/Run", request}, on_reply, words);
}

static void is_not_sent_if_the_lease_was_lost_meanwhile(void **state)
{
    (void)state;
    SL_AUTO_FOLDER char *folder = NULL;
    assert_int_equal(sl_folder_make_unique(sl_or(getenv("TMPDIR"), "/tmp"), &folder, NULL), 0);
    uv_loop_t loop;
    uv_loop_init(&loop);
    bool leading = true;
    sl_plugins *plugins = NULL;
    sl_plugins_options options = {folder, .may_call = is_leading, .userdata = &leading};
    assert_int_equal(sl_plugins_new(&loop, &options, &plugins, NULL), 0);
    SL_AUTO_FREE char *self = realpath(SL_REEXEC_PROGRAM, NULL);
    json_auto_t *data = json_pack("{s:s++}", "stepPlugins", "[{name: p, location: 'file://", self,
                                  "', args: [serve]}]");
    assert_int_equal(sl_plugins_configure(plugins, data, NULL, NULL, NULL), 0);

    SL_AUTO_FREE char *deposed = NULL, *elected = NULL;
    start(plugins, &deposed);
    leading = false;
    while (!deposed)
        uv_run(&loop, UV_RUN_ONCE);
    leading = true;
    start(plugins, &elected);
    while (!elected)
        uv_run(&loop, UV_RUN_ONCE);
    sl_plugins_close(plugins);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);

    assert_string_equal(deposed, "this replica is not the leader");
    assert_string_equal(elected, "call 1");
}

int main(int argc, char **argv)
{
    sl_reexec_dispatch(argc, argv);
    if (sl_equal(argv[1], "serve"))
        return sluice_serve(&(sluice_plugin){.type = "counter", .step_run = count});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(is_not_sent_if_the_lease_was_lost_meanwhile)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
