/* Races of leader election that a real cluster cannot be made to run. */
#include <stdatomic.h>
#include <string.h>

#include "api/meta.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "kube/lease.h"
#include "support/check.h"
#include "support/server.h"

#define PATIENCE_MS (20 * SL_SECOND)

/* The server's Lease. */
static atomic_int version, writes;
static atomic_bool held;

static json_t *lease_object(json_t *spec)
{
    return json_pack("{s:{s:s, s:s, s:s, s:o}, s:O*}", "metadata", "namespace", "home", "name",
                     "sluice", "uid", "u", "resourceVersion", json_sprintf("%d", version), "spec",
                     spec);
}

static void answer(const char *request, sl_buf *response)
{
    json_auto_t *patch = sl_json_load(strstr(request, "\r\n\r\n"));
    if (sl_version(patch) != (uint64_t)version) {
        server_respond(response, 409, "", "{}");
        return;
    }
    version++;
    held = !sl_empty(sl_json_str(patch, "spec", "holderIdentity"));
    writes++;
    json_auto_t *object = lease_object(sl_json_at(patch, "spec"));
    SL_AUTO_FREE char *text = sl_json_dump(object);
    server_respond(response, 200, "", text);
}

typedef struct election {
    uv_loop_t loop;
    server *api;
    sl_kube_config cluster;
    sl_store store;
    sl_table *leases;
    sl_lease *lease;
    int changes;
} election;

static void on_changed(bool leading, void *userdata)
{
    (void)leading;
    ((election *)userdata)->changes++;
}

/* The server has a Lease that nobody holds, and the table has just listed it. */
static void vacate(election *e, int at_version)
{
    version = at_version;
    held = false;
    json_auto_t *object = lease_object(NULL);
    sl_table_remove(e->leases, object);
    sl_table_put(e->leases, object);
}

static int open_election(void **state)
{
    election *e = *state = sl_alloc(sizeof *e);
    uv_loop_init(&e->loop);
    e->api = server_start(answer);
    e->cluster = (sl_kube_config){.origin = "the test", .server = server_url(e->api)};
    e->leases = sl_store_table(&e->store, (sl_ref){NULL, &sl_kind_lease, "home"});
    writes = 0;
    vacate(e, 100);
    e->lease = sl_lease_new(&e->loop, &(sl_lease_options){&e->cluster, e->leases, "sluice",
                                                          2 * SL_SECOND, on_changed, NULL, e});
    return 0;
}

static int close_election(void **state)
{
    SL_AUTO_FREE election *e = *state;
    sl_lease_close(e->lease);
    uv_run(&e->loop, UV_RUN_DEFAULT);
    server_stop(&e->api);
    sl_store_done(&e->store);
    return uv_loop_close(&e->loop);
}

#define RUN_UNTIL(e, condition)                                                                    \
    for (int64_t end_ms = sl_monotonic_ms() + PATIENCE_MS; !(condition);                           \
         uv_run(&(e)->loop, UV_RUN_ONCE))                                                          \
    assert_true(sl_monotonic_ms() < end_ms)

static void a_lease_that_is_won_while_stopping_is_given_up(void **state)
{
    election *e = *state;
    uv_run(&e->loop, UV_RUN_NOWAIT); /* it bids, and cannot yet have been answered */
    sl_lease_resign(e->lease);
    RUN_UNTIL(e, !sl_lease_busy(e->lease));

    assert_int_equal(writes, 2);
    assert_false(held);
    assert_int_equal(e->changes, 0);
}

static void the_leader_is_elected_again_after_a_restore_of_etcd(void **state)
{
    election *e = *state;
    RUN_UNTIL(e, sl_lease_held(e->lease));
    vacate(e, 7);
    sl_lease_notice(e->lease);
    RUN_UNTIL(e, held && sl_lease_held(e->lease));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, open_election, close_election)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_lease_that_is_won_while_stopping_is_given_up),
        TEST(the_leader_is_elected_again_after_a_restore_of_etcd),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
