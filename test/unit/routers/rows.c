#include "rows.h"

#include <stdlib.h>

#include "base/json.h"

static const sluice_plugin *tested;
static const char *table_request;

void use_router(const sluice_plugin *plugin, const char *request)
{
    tested = plugin;
    table_request = request;
}

static json_t *patched(json_t *target, const char *patch)
{
    json_auto_t *old = target;
    json_auto_t *changes = yaml(patch ? patch : "{}");
    return sl_json_merge(old, changes);
}

static json_t *make_request(const char *patch)
{
    json_t *common = yaml("{resource: {kind: Rollout, namespace: shop, name: cart},"
                          " stable: {service: stable, hash: old},"
                          " canary: {service: canary, hash: new}}");
    return patched(patched(common, table_request), patch);
}

static sluice_test_reply *call_route(const json_t *request)
{
    char *text = sl_json_dump(request);
    sluice_test_reply *reply = sluice_test_route(tested->router_route, text, tested->userdata);
    free(text);
    return reply;
}

static void check_same(const json_t *objects, const json_t *want)
{
    char *text = sl_json_dump(want);
    assert_json(objects, text);
    free(text);
}

static void check_settled(json_t *request, json_t *objects)
{
    json_object_set(request, "objects", objects);
    sluice_test_reply *again = call_route(request);
    check_same(again->objects, objects);
    sluice_test_reply_free(again);
}

json_t *routed(const char *patch, const json_t *given)
{
    json_auto_t *request = make_request(patch);
    if (given)
        json_object_set_new(request, "objects", json_deep_copy(given));
    sluice_test_reply *reply = call_route(request);
    if (reply->phase != SLUICE_SUCCESSFUL)
        fail_msg("%s", reply->message);
    json_t *objects = json_deep_copy(reply->objects);
    sluice_test_reply_free(reply);
    check_settled(request, objects);
    return objects;
}

void check_route(void **state)
{
    const route_row *row = *state;
    json_auto_t *request = make_request(row->request);
    json_auto_t *patches = yaml(row->objects ? row->objects : "[]");
    json_t *objects = json_object_get(request, "objects");
    SL_JSON_EACH (patch, patches) {
        json_t *object = sl_json_merge(json_array_get(objects, patch_index), patch);
        if (patch_index < json_array_size(objects))
            json_array_set_new(objects, patch_index, object);
        else
            json_array_append_new(objects, object);
    }

    sluice_test_reply *reply = call_route(request);
    if (row->fatal) {
        assert_contains(reply->message, row->fatal);
        assert_int_equal(reply->phase, SLUICE_FATAL);
    } else {
        if (reply->phase != (row->running ? SLUICE_RUNNING : SLUICE_SUCCESSFUL))
            fail_msg("phase %d: %s", reply->phase, reply->message);
        if (row->running || row->remark)
            assert_contains(reply->message, row->running ? row->running : row->remark);
        if (row->want)
            assert_json_has(reply->objects, row->want);
        else
            check_same(reply->objects, objects);
        check_settled(request, reply->objects);
    }
    sluice_test_reply_free(reply);
}

void check_config(void **state)
{
    const config_row *row = *state;
    json_auto_t *request =
        json_pack("{s:{s:s, s:s, s:{s:{s:{s:o}}}}, s:o}", "resource", "namespace", "shop", "name",
                  "cart", "object", "spec", "strategy", "canary",
                  yaml(row->canary ? row->canary : "{}"), "config", yaml(row->config));
    char *text = sl_json_dump(request);
    sluice_test_reply *valid =
        sluice_test_validate(tested->router_validate, text, tested->userdata);
    sluice_test_reply *described =
        sluice_test_describe(tested->router_describe, text, tested->userdata);
    if (row->problem) {
        if (!row->canary)
            assert_contains(valid->message, row->problem);
        assert_contains(described->message, row->problem);
        assert_int_equal(described->phase, SLUICE_FATAL);
    } else {
        assert_string_equal(valid->message, "");
        assert_json_has(described->needs, row->needs);
        assert_int_equal(described->features, row->features);
    }
    sluice_test_reply_free(valid);
    sluice_test_reply_free(described);
    free(text);
}
