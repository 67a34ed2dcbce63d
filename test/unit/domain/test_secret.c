#include "domain/secret.h"
#include "support/scene.h"

static void no_plan(sl_pass *pass)
{
    (void)pass;
}

static int fill(scene *s, json_t *secrets, json_t **ret, sl_error *err)
{
    scene_plan(s, no_plan, &sl_kind_rollout, "cart");
    json_t *config = yaml("{url: x, headers: [{value: {secretKeyRef: {name: a, key: k}}}],"
                          " token: {secretKeyRef: {name: b, key: k}}}");
    return sl_secret_fill(&s->pass, sl_arena_json(&s->arena, config), secrets, ret, err);
}

static void fills_references_from_its_own_namespace(void **state)
{
    (void)state;
    SCENE(s);
    scene_add(&s, &sl_kind_rollout, "{metadata: {name: cart}}");
    json_t *filled = NULL, *secrets = sl_arena_json(&s.arena, json_array());
    sl_error err;

    assert_int_equal(fill(&s, secrets, &filled, &err), -EINPROGRESS);
    scene_refuse(&s, scene_find_call(&s, "/namespaces/shop/secrets/b"), -ENOENT, "not found");
    assert_int_equal(fill(&s, secrets, &filled, &err), -ENOENT);
    assert_string_equal(err.text, "Secret shop/b does not exist");

    scene_answer(&s, scene_find_call(&s, "/secrets/a"), "{data: {k: b25l}}");
    scene_answer(&s, scene_find_call(&s, "/secrets/b"), "{data: {k: dHdv}}");
    assert_int_equal(fill(&s, secrets, &filled, &err), 0);
    assert_json(filled, "{url: x, headers: [{value: one}], token: two}");
    assert_json(secrets, "[one, two]");

    scene_answer(&s, scene_find_call(&s, "/secrets/b"), "{data: {k: /wA=}}");
    assert_int_equal(fill(&s, secrets, &filled, &err), -EINVAL);
    assert_contains(err.text, "is not text");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(fills_references_from_its_own_namespace)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
