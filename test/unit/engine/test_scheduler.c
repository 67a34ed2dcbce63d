#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/encode.h"
#include "base/json.h"
#include "base/text.h"
#include "engine/scheduler.h"
#include "support/check.h"
#include "support/server.h"

#define OBJECTS 20

static uv_loop_t loop;
static sl_scheduler *scheduler;
static bool paced;
static struct {
    size_t passes;
    uint64_t first_ms, gap_ms;
    bool enough;
} seen;

#define CHANGING_POLL 4
static atomic_int polls; /* on the server's thread */

/* Every list has a new version, and one of them has an item. */
static void answer_poll(sl_buf *response)
{
    if (++polls > CHANGING_POLL) {
        server_respond(response, 403, "", "{\"message\": \"no more\"}");
        return;
    }
    SL_AUTO_FREE char *list = sl_format(
        "{\"kind\": \"PodList\", \"metadata\": {\"resourceVersion\": \"%d\"}, \"items\": [%s]}",
        (int)polls, polls >= CHANGING_POLL ? "{}" : "");
    server_respond(response, 200, "", list);
}

static atomic_int made, events_sent; /* on the server's thread */

/* Patches conflict for ever, lists expire and so change nothing, and deletes get no answer. */
static void answer(const char *request, sl_buf *response)
{
    made += sl_skip_prefix(request, "POST /made") != NULL;
    if (sl_skip_prefix(request, "POST /api/v1/namespaces/shop/events"))
        events_sent += strstr(request, "Never") ? 100 : 1;

    if (sl_skip_prefix(request, "POST /refused"))
        server_respond(response, 403, "", "{\"message\": \"denied by a policy\"}");
    else if (sl_skip_prefix(request, "PATCH"))
        server_respond(response, 409, "", "{\"reason\": \"Conflict\"}");
    else if (sl_skip_prefix(request, "POST"))
        server_respond(response, 201, "", "{}");
    else if (sl_skip_prefix(request, "GET /polled"))
        answer_poll(response);
    else if (sl_skip_prefix(request, "GET"))
        server_respond(response, 410, "", "{}");
}

static void on_change(const sl_table *table, const sl_entry *before, const sl_entry *after,
                      void *userdata)
{
    (void)userdata;
    if (scheduler)
        sl_scheduler_notice(scheduler, table, before, after);
}

static bool leading(void *userdata)
{
    (void)userdata;
    return true;
}

static sl_table *fill(sl_store *store, const sl_kind *kind, size_t count, json_t *data)
{
    sl_table *table = sl_store_table(store, (sl_ref){NULL, kind, "shop"});
    for (size_t i = 0; i < count; i++) {
        json_auto_t *object = yaml("metadata: {namespace: shop, uid: u, resourceVersion: '1'}");
        json_object_set_new(sl_json_at(object, "metadata"), "name", json_sprintf("n%zu", i));
        sl_json_set(object, "data", data);
        sl_table_put(table, object);
    }
    sl_table_set_state(table, SL_TABLE_READY, NULL);
    return table;
}

/* Plans `count` ConfigMaps until the planner has seen enough. There is a second cluster, "n0". */
static void run(sl_planner_fn *plan, size_t count)
{
    SERVER(api, answer);
    memset(&seen, 0, sizeof seen);
    polls = made = events_sent = 0;
    uv_loop_init(&loop);
    const sl_kube_config home = {.origin = "the test", .server = server_url(api)};
    sl_cache *cache = sl_cache_new(&loop, &(sl_cache_options){&home, "shop", .changed = on_change});

    SL_AUTO_FREE char *url = sl_base64_encode(home.server, strlen(home.server));
    json_auto_t *data = json_pack("{s:s}", "server", url);
    fill(sl_cache_store(cache), &sl_kind_cluster_secret, 1, data);
    const sl_planner planner = {"test", &sl_kind_config_map, plan, .paced = paced};
    sl_registration registration = {&planner,
                                    fill(sl_cache_store(cache), planner.kind, count, NULL)};
    const sl_settings settings = {.home_namespace = "shop"};
    scheduler = sl_scheduler_new(
        &loop, &(sl_scheduler_options){&settings, {&registration, 1}, cache, .fence = leading});

    while (!seen.enough)
        uv_run(&loop, UV_RUN_DEFAULT);

    sl_scheduler_close(SL_TAKE(scheduler));
    sl_cache_close(cache);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
}

static void note_pass(size_t enough)
{
    if (seen.passes++ == 0)
        seen.first_ms = uv_now(&loop);
    if (seen.passes != enough)
        return;
    seen.gap_ms = uv_now(&loop) - seen.first_ms;
    seen.enough = true;
    uv_stop(&loop);
}

static void plan_eagerly(sl_pass *pass)
{
    sl_patch(pass, pass->self, sl_pack(pass, "{s:{}}", "data"));
    sl_wake_at(pass, pass->now_ms);
    note_pass(3);
}

static void a_conflict_backs_off_even_when_the_pass_wanted_another_at_once(void **state)
{
    (void)state;
    run(plan_eagerly, 1);
    assert_true(seen.gap_ms >= 250 + 500);
}

static void plan_remote_delete(sl_pass *pass)
{
    sl_write(pass, (sl_request){SL_DELETE, {"n0", &sl_kind_service, "shop", "cart"}});
    note_pass(OBJECTS);
}

static void writes_to_a_silent_cluster_hold_up_no_other_pass(void **state)
{
    (void)state;
    run(plan_remote_delete, OBJECTS);
    /* No request has timed out yet. */
    assert_true(seen.gap_ms < 30 * SL_SECOND);
}

static void plan_polling(sl_pass *pass)
{
    const sl_reply *reply = sl_lookup_cluster(pass, (sl_request){SL_GET, .path = "/polled"}, 1);
    bool found = reply && json_array_size(sl_json_at(reply->body, "items")) > 0;
    note_pass(found ? seen.passes + 1 : 0);
}

static void a_list_of_the_same_items_wakes_nobody(void **state)
{
    (void)state;
    run(plan_polling, 1);
    /* With no answer, with the first, and with the one that differs. */
    assert_in_range(seen.passes, 2, 3);
}

static void plan_until_polls_fail(sl_pass *pass)
{
    const sl_reply *reply = sl_lookup_cluster(pass, (sl_request){SL_GET, .path = "/polled"}, 1);
    bool failed = reply && reply->code < 0;
    if (failed)
        assert_int_equal(json_array_size(sl_json_at(reply->last_good->body, "items")), 1);
    note_pass(failed ? seen.passes + 1 : 0);
}

static void a_lookup_that_fails_keeps_its_last_good_reply(void **state)
{
    (void)state;
    run(plan_until_polls_fail, 1);
    assert_true(polls > CHANGING_POLL);
}

static void create(sl_pass *pass, const char *path)
{
    sl_write(pass, (sl_request){SL_CREATE, .path = path});
}

static void plan_independent_writes(sl_pass *pass)
{
    const sl_reply *reply = sl_call_cluster(pass, "call", (sl_request){SL_GET, .path = "/polled"});
    if (seen.passes == 0) {
        sl_emit_event(pass, SL_NORMAL, "Required", "follows the required writes");
        sl_begin_independent_writes(pass);
        create(pass, "/refused");
        sl_emit_event(pass, SL_NORMAL, "Never", "follows a refused write");
        create(pass, "/made");
        sl_begin_independent_writes(pass);
        create(pass, "/made");
        sl_emit_event(pass, SL_NORMAL, "Made", "follows a write that succeeded");
    } else if (seen.passes == 1) {
        assert_contains(pass->refusal, "denied by a policy");
    }
    sl_wake_at(pass, pass->now_ms + 10);
    note_pass(reply && events_sent >= 3 ? seen.passes + 1 : 0);
}

static void a_refused_independent_write_drops_only_the_rest_of_its_group(void **state)
{
    (void)state;
    run(plan_independent_writes, 1);
    assert_int_equal(made, 1);
    assert_int_equal(events_sent, 3); /* the third tells of the refusal */
}

static void plan_refused_required_write(sl_pass *pass)
{
    sl_call_cluster(pass, "call", (sl_request){SL_GET, .path = "/polled"});
    create(pass, "/refused");
    sl_emit_event(pass, SL_NORMAL, "Never", "follows a refused write");
    sl_begin_independent_writes(pass);
    create(pass, "/made");
    note_pass(seen.passes > 1 && events_sent ? seen.passes + 1 : 0);
}

static void a_refused_required_write_drops_everything(void **state)
{
    (void)state;
    run(plan_refused_required_write, 1);
    assert_int_equal(made + polls, 0);
    assert_int_equal(events_sent, 1); /* the refusal, told once */
}

/* The first pass changes the object in the store, as a person's command would. */
static void plan_overtaken(sl_pass *pass)
{
    for (int i = 0; seen.passes == 0 && i < 3; i++) {
        sl_begin_independent_writes(pass);
        create(pass, "/made");
    }
    if (seen.passes == 0) {
        json_auto_t *changed = json_deep_copy(pass->self->json);
        sl_json_set_str(sl_json_at(changed, "metadata"), "resourceVersion", "2");
        sl_table_put(sl_store_table(pass->store, pass->self->ref), changed);
        sl_wake_at(pass, pass->now_ms);
    }
    note_pass(2);
}

static void a_change_to_the_object_cuts_its_independent_writes_short(void **state)
{
    (void)state;
    run(plan_overtaken, 1);
    assert_int_equal(made, 1);
}

#define COST_MS 200

static void take_processor_time(void)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 <= COST_MS);
}

static void plan_many_requests(sl_pass *pass)
{
    if (seen.passes == 0)
        take_processor_time();
    bool answered = true;
    for (int i = 0; i < 100; i++)
        answered &= sl_call_cluster(pass, sl_sprintf(pass, "%d", i),
                                    (sl_request){SL_CREATE, .path = "/made"}) != NULL;
    note_pass(answered ? seen.passes + 1 : 0);
}

static void plan_costly_timer(sl_pass *pass)
{
    if (seen.passes == 0)
        take_processor_time();
    sl_wake_at(pass, pass->now_ms + 1);
    note_pass(2);
}

static void a_paced_object_waits_for_all_its_answers_and_rests_in_full(void **state)
{
    (void)state;
    paced = true;
    run(plan_many_requests, 1);
    assert_int_equal(seen.passes, 2);
    assert_true(seen.gap_ms < 10 * SL_SECOND);
    run(plan_costly_timer, 1);
    assert_true(seen.gap_ms >= 8 * COST_MS);
    paced = false;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_conflict_backs_off_even_when_the_pass_wanted_another_at_once),
        cmocka_unit_test(a_list_of_the_same_items_wakes_nobody),
        cmocka_unit_test(a_lookup_that_fails_keeps_its_last_good_reply),
        cmocka_unit_test(a_refused_independent_write_drops_only_the_rest_of_its_group),
        cmocka_unit_test(a_refused_required_write_drops_everything),
        cmocka_unit_test(a_change_to_the_object_cuts_its_independent_writes_short),
        cmocka_unit_test(a_paced_object_waits_for_all_its_answers_and_rests_in_full),
        cmocka_unit_test(writes_to_a_silent_cluster_hold_up_no_other_pass),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
