/* A lookup of InitPlugin, from a pass to a real process and back. This program is the plugin too.
 */
#include <sluice/plugin.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/async_calls.h"
#include "io/file.h"
#include "io/reexec.h"
#include "support/check.h"

#define MAX_AGE_MS 10

typedef struct fixture {
    sl_arena arena;
    char *folder;
    uv_loop_t loop;
    sl_async_calls calls;
} fixture;

/* An object whose planner looks up one plugin. */
typedef struct asker {
    fixture *fixture;
    const char *service, *plugin;
    sl_call_refs refs;
    bool woken;
} asker;

static void wake(void *holder, bool more_to_come)
{
    (void)more_to_come;
    ((asker *)holder)->woken = true;
}

static const sl_answer *answer(const sl_async_call *call, void *holder)
{
    return sl_async_calls_answer(&((asker *)holder)->fixture->calls, holder, call);
}

/* The names are freed with the pass, so a refresh has only what the engine has copied. */
static const sl_reply *plan(asker *a)
{
    SL_AUTO_FREE char *service = sl_strdup(a->service), *plugin = sl_strdup(a->plugin);
    sl_async_calls *calls = &a->fixture->calls;
    sl_pass pass = {&a->fixture->arena, .answer = answer, .userdata = a};
    const sl_reply *reply = sl_lookup_plugin(
        &pass, (sl_plugin_call){plugin, SL_INIT_PLUGIN, .service = service}, MAX_AGE_MS);
    sl_async_calls_replace(calls, &a->refs, a, pass.calls.items, pass.calls.count, calls->answers);
    sl_pass_done(&pass);
    a->woken = false;
    return reply;
}

static const sl_reply *next_reply(asker *a)
{
    plan(a);
    while (!a->woken)
        uv_run(&a->fixture->loop, UV_RUN_ONCE);
    return plan(a);
}

static void release(asker *a)
{
    sl_async_calls_replace(&a->fixture->calls, &a->refs, a, NULL, 0, 0);
}

/* Lists this program as the step plugin "p". */
static void configure(fixture *f, const char *version, bool disabled)
{
    const char *self = sl_arena_own(&f->arena, realpath(SL_REEXEC_PROGRAM, NULL));
    const char *list = sl_arena_format(
        &f->arena, "[{name: p, location: 'file://%s', args: [serve, %s], disabled: %s}]", self,
        version, disabled ? "true" : "false");
    json_t *data = sl_arena_pack(&f->arena, "{s:s}", "stepPlugins", list);
    assert_int_equal(sl_plugins_configure(f->calls.plugins, data, NULL, NULL, NULL), 0);
}

static int set_up(void **state)
{
    fixture *f = *state = sl_alloc(sizeof *f);
    assert_int_equal(sl_folder_make_unique(sl_or(getenv("TMPDIR"), "/tmp"), &f->folder, NULL), 0);
    uv_loop_init(&f->loop);
    f->calls = (sl_async_calls){&f->loop, .wake = wake};
    return sl_plugins_new(&f->loop, &(sl_plugins_options){f->folder}, &f->calls.plugins, NULL);
}

static int tear_down(void **state)
{
    SL_AUTO_FREE fixture *f = *state;
    sl_async_calls_done(&f->calls);
    sl_plugins_close(f->calls.plugins);
    uv_run(&f->loop, UV_RUN_DEFAULT);
    sl_arena_done(&f->arena);
    sl_folder_discard(&f->folder);
    return uv_loop_close(&f->loop);
}

static void the_lookup_starts_the_plugin_and_is_shared(void **state)
{
    configure(*state, "v1", false);
    asker first = {*state, "StepPlugin", "p"}, second = first;
    assert_null(plan(&first));
    assert_json(next_reply(&first)->body, "{type: probe, version: v1, serves_steps: true}");
    assert_json_has(plan(&second)->body, "{version: v1}");
    release(&first);
    release(&second);
}

static void the_lookup_follows_changes_to_the_entry(void **state)
{
    asker a = {*state, "StepPlugin", "p"};
    assert_int_equal(next_reply(&a)->code, -ENOENT);
    configure(*state, "v1", false);
    assert_json_has(next_reply(&a)->body, "{version: v1}");
    configure(*state, "v2", false);
    assert_json_has(next_reply(&a)->body, "{version: v2}");
    configure(*state, "v2", true);
    const sl_reply *reply = next_reply(&a);
    assert_int_equal(reply->code, -SL_EDISABLED);
    assert_json_has(reply->last_good->body, "{version: v2}");
    release(&a);
}

static void the_lookup_searches_only_the_list_of_its_kind(void **state)
{
    configure(*state, "v1", false);
    asker metric = {*state, "MetricPlugin", "p"}, unknown = {*state, "TrafficPlugin", "p"};
    assert_contains(next_reply(&metric)->error, "add it to metricProviderPlugins");
    assert_int_equal(next_reply(&unknown)->code, -EINVAL);
    release(&metric);
    release(&unknown);
}

static sluice_phase succeed(sluice_call *call, const sluice_step *step)
{
    (void)step;
    return sluice_reply_successful(call, "done");
}

int main(int argc, char **argv)
{
    sl_reexec_dispatch(argc, argv);
    if (sl_equal(argv[1], "serve"))
        return sluice_serve(
            &(sluice_plugin){.type = "probe", .version = argv[2], .step_run = succeed});
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(the_lookup_starts_the_plugin_and_is_shared, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_lookup_follows_changes_to_the_entry, set_up, tear_down),
        cmocka_unit_test_setup_teardown(the_lookup_searches_only_the_list_of_its_kind, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
