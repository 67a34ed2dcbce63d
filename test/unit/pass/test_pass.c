#include "base/json.h"
#include "pass/pass.h"
#include "support/check.h"
#include "support/scene.h"

static void do_nothing(sl_pass *pass)
{
    (void)pass;
}

/* A pass over the Rollout "cart", at version 1 and generation 1, beside "other" at version 2. */
static sl_pass *begin(scene *s)
{
    scene_add(s, &sl_kind_rollout, "{metadata: {name: cart}, status: {a: 1, b: 2}}");
    scene_add(s, &sl_kind_rollout, "{metadata: {name: other}}");
    scene_plan(s, do_nothing, &sl_kind_rollout, "cart");
    return &s->pass;
}

static void patch(sl_pass *pass)
{
    sl_patch(pass, pass->self, sl_pack(pass, "{s:{}}", "spec"));
}

static void patch_spec(sl_pass *pass)
{
    sl_patch_spec(pass, pass->self, sl_pack(pass, "[]"));
}

static void set_status(sl_pass *pass)
{
    sl_set_status(pass, sl_keep(pass, yaml("{a: 1, c: 3}")));
}

static void delete_self(sl_pass *pass)
{
    sl_delete(pass, pass->self);
}

static void patch_other(sl_pass *pass)
{
    sl_patch(pass, sl_get(pass, sl_ref_in_namespace(pass, &sl_kind_rollout, "other")),
             sl_pack(pass, "{}"));
}

static void write_blindly(sl_pass *pass)
{
    sl_write(pass, (sl_request){SL_MERGE, pass->self->ref, .body = sl_pack(pass, "{}")});
}

#define AT_VERSION(version) "{metadata: {resourceVersion: '" #version "'}}"
#define AT_GENERATION(generation)                                                                  \
    "[{op: test, path: /metadata/uid, value: uid-cart},"                                           \
    " {op: test, path: /metadata/generation, value: " #generation "}]"

/* The first write, if there is one, is answered with version 7 and generation 5. */
static const struct row {
    const char *name;
    sl_planner_fn *first, *second;
    const char *body; /* of the second */
} rows[] = {
    {"a patch names its version", NULL, patch, AT_VERSION(1)},
    {"a patch of the spec names its generation", NULL, patch_spec, AT_GENERATION(1)},
    {"a delete names both uid and version", NULL, delete_self,
     "preconditions: {uid: uid-cart, resourceVersion: '1'}"},
    {"a status names its version and what changed", NULL, set_status,
     "{metadata: {resourceVersion: '1'}, status: {a: null, c: 3}}"},
    {"a version follows a version", patch, set_status, AT_VERSION(7)},
    {"a delete follows a version", patch, delete_self, "preconditions: {resourceVersion: '7'}"},
    {"a generation follows a version", patch, patch_spec, AT_GENERATION(5)},
    {"a generation follows a generation", patch_spec, patch_spec, AT_GENERATION(5)},
    {"a version does not follow a generation", patch_spec, patch, AT_VERSION(1)},
    {"nothing follows a blind write", write_blindly, patch, AT_VERSION(1)},
    {"nothing follows another object", patch, patch_other, AT_VERSION(2)},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SCENE(s);
    sl_pass *pass = begin(&s);
    if (row->first)
        row->first(pass);
    row->second(pass);
    if (row->first)
        sl_pass_wrote(pass, 0,
                      sl_keep(pass, yaml("metadata: {resourceVersion: '7', generation: 5}")));
    assert_int_equal(pass->writes.count, row->first ? 2 : 1);
    assert_json_has(pass->writes.items[pass->writes.count - 1].body, row->body);
}

static void what_changes_nothing_is_not_written(void **state)
{
    (void)state;
    SCENE(s);
    sl_pass *pass = begin(&s);
    sl_set_status(pass, sl_keep(pass, yaml("{b: 2, a: 1, c: null}")));
    sl_patch(pass, pass->self, NULL);
    assert_int_equal(pass->writes.count, 0);
}

static void a_read_of_what_is_not_loaded_voids_the_pass(void **state)
{
    (void)state;
    SCENE(s);
    sl_pass *pass = begin(&s);
    sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_service, "cart");
    assert_null(sl_unwatchable(pass, ref));
    assert_null(pass->missing);
    assert_null(sl_get(pass, ref));
    assert_ptr_equal(pass->missing, sl_store_find(&s.store, ref));
}

static void a_pass_can_go_on_without_a_kind_that_is_loading(void **state)
{
    (void)state;
    SCENE(s);
    sl_pass *pass = begin(&s);
    sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_service, "cart");
    assert_false(sl_is_loaded(pass, ref));
    sl_limit_loading(pass, pass->now_ms + 1);
    assert_null(sl_unwatchable(pass, ref));
    assert_int_equal(pass->wake_ms, pass->now_ms + 1);
    sl_limit_loading(pass, pass->now_ms);
    assert_string_equal(sl_unwatchable(pass, ref), "the API server has yet to list services");
    assert_null(pass->missing);
}

static void a_failed_table_shows_nothing_stale(void **state)
{
    (void)state;
    SCENE(s);
    sl_pass *pass = begin(&s);
    sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_rollout, NULL);
    assert_int_equal(sl_list(pass, ref).count, 2);
    sl_table_set_state(sl_store_find(&s.store, ref), SL_TABLE_FAILED, "forbidden");
    assert_string_equal(sl_unwatchable(pass, ref), "forbidden");
    assert_null(pass->missing);
    assert_int_equal(sl_list(pass, ref).count, 0);
    assert_non_null(pass->missing);
}

#define OWNED "ownerReferences: [{uid: uid-cart, controller: true}]"

static void only_a_controller_in_the_same_namespace_owns(void **state)
{
    (void)state;
    SCENE(s);
    const char *const *sets =
        SL_STRINGS("metadata: {name: a, " OWNED "}", "metadata: {name: b, " OWNED "}",
                   "metadata: {name: freed, " OWNED "}", "metadata: {name: freed}",
                   "metadata: {name: abroad, namespace: away, " OWNED "}",
                   "metadata: {name: shared, ownerReferences: [{uid: uid-cart}]}");
    for (; *sets; sets++)
        scene_add(&s, &sl_kind_replica_set, *sets);
    sl_pass *pass = begin(&s);
    sl_objects owned = sl_owned(pass, pass->self, &sl_kind_replica_set);
    assert_int_equal(owned.count, 2);
    assert_string_equal(owned.items[0].ref.name, "a");
    assert_string_equal(owned.items[1].ref.name, "b");
}

static void equal_lookups_are_one_at_the_shortest_age(void **state)
{
    (void)state;
    SCENE(s);
    sl_pass *pass = begin(&s);
    sl_request read = {SL_GET, pass->self->ref};
    sl_lookup_cluster(pass, read, 0);
    sl_lookup_cluster(pass, read, 500);
    sl_lookup_cluster(pass, read, 900);
    read.ref.cluster = "east";
    sl_lookup_cluster(pass, read, 0);
    assert_int_equal(pass->calls.count, 2);
    assert_int_equal(pass->calls.items[0].max_age_ms, 500);
}

static void the_earliest_time_to_wake_wins(void **state)
{
    (void)state;
    SCENE(s);
    sl_pass *pass = begin(&s);
    assert_true(sl_wait_until(pass, s.now_ms));
    assert_int_equal(pass->wake_ms, 0);
    assert_false(sl_wait_until(pass, s.now_ms + 5));
    sl_wake_at(pass, s.now_ms + 9);
    assert_int_equal(pass->wake_ms, s.now_ms + 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_changes_nothing_is_not_written),
        cmocka_unit_test(a_read_of_what_is_not_loaded_voids_the_pass),
        cmocka_unit_test(a_pass_can_go_on_without_a_kind_that_is_loading),
        cmocka_unit_test(a_failed_table_shows_nothing_stale),
        cmocka_unit_test(only_a_controller_in_the_same_namespace_owns),
        cmocka_unit_test(equal_lookups_are_one_at_the_shortest_age),
        cmocka_unit_test(the_earliest_time_to_wake_wins),
    };
    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
