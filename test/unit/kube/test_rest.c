#include <errno.h>

#include "base/json.h"
#include "kube/rest.h"
#include "support/check.h"

#define CART                                                                                       \
    {                                                                                              \
        NULL, &sl_kind_rollout, "shop", "cart"                                                     \
    }
#define ROLLOUTS "/apis/argoproj.io/v1alpha1/namespaces/shop/rollouts"

static const struct encoding {
    const char *name;
    sl_request request;
    const char *want, *query, *body;
} encodings[] = {
    {"a read", {SL_GET, CART}, "{method: GET, target: " ROLLOUTS "/cart, changes: false}"},
    {"a name stays one segment",
     {SL_GET, {NULL, &sl_kind_namespace, "ignored", "a/../b?"}},
     "target: /api/v1/namespaces/a%2F..%2Fb%3F"},
    {"a query is escaped",
     {SL_GET, {NULL, &sl_kind_pod}},
     "target: /api/v1/pods?labelSelector=a%3Db%26c&limit=5",
     "{labelSelector: a=b&c, limit: '5'}"},
    {"discovery", {SL_GET, .path = "/apis"}, "{target: /apis, accept: application/json}"},
    {"a create goes to the collection",
     {SL_CREATE, CART},
     "{method: POST, target: '" ROLLOUTS "?fieldManager=sluice', changes: true}"},
    {"an eviction goes to the pod",
     {SL_CREATE, {NULL, &sl_kind_pod, "shop", "p"}, "eviction"},
     "target: /api/v1/namespaces/shop/pods/p/eviction?fieldManager=sluice"},
    {"a merge",
     {SL_MERGE, CART},
     "{method: PATCH, type: application/merge-patch+json, body: {a: 1}}",
     .body = "a: 1"},
    {"a dry run of an apply",
     {SL_APPLY, CART, .manager = "m", .dry_run = true},
     "{target: '" ROLLOUTS "/cart?fieldManager=m&force=true&dryRun=All', changes: false}"},
    {"a dry run of a delete says so in its body",
     {SL_DELETE, CART, .dry_run = true},
     "{method: DELETE, body: {a: 1, dryRun: [All]}}",
     .body = "a: 1"},
    {"a list of metadata",
     {SL_GET, {NULL, &sl_kind_crd}},
     "accept: application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"},
    {"a watch of metadata",
     {SL_GET, {NULL, &sl_kind_crd}},
     "accept: application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json",
     "watch: 'true'"},
    {"one object is read whole",
     {SL_GET, {NULL, &sl_kind_crd, NULL, "a"}},
     "accept: application/json"},
};

static void check_encoding(void **state)
{
    const struct encoding *row = *state;
    SL_AUTO_ARENA arena = {0};
    sl_request request = row->request;
    request.query = row->query ? sl_arena_json(&arena, yaml(row->query)) : NULL;
    request.body = row->body ? sl_arena_json(&arena, yaml(row->body)) : NULL;
    sl_rest_request got = sl_rest_encode(&arena, &request);
    assert_json_has(sl_arena_pack(&arena, "{s:s, s:s, s:s*, s:s, s:o*, s:b}", "method", got.method,
                                  "target", got.target, "type", got.content_type, "accept",
                                  got.accept, "body", sl_json_load(got.body), "changes",
                                  got.changes),
                    row->want);
    assert_null(sl_json_at(request.body, "dryRun"));
}

static const struct decoding {
    const char *name;
    long status;
    const char *body;
    int code;
    const char *want; /* the reply's body, or a part of its error */
    bool json_patch;
} decodings[] = {
    {"an object", 201, "{\"metadata\": {\"managedFields\": []}}", 0, "metadata: {}"},
    {"a list", 200, "{\"items\": [{\"metadata\": {\"managedFields\": []}}]}", 0,
     "items: [metadata: {}]"},
    {"a login page", 200, "<html>", -EIO, "is it a Kubernetes API?"},
    {"the server's words", 403, "{\"message\": \"not for you\"}", -EACCES, "not for you"},
    {"a proxy's words", 502, " Bad Gateway\n", -EIO, "HTTP 502 Bad Gateway"},
    {"not found", 404, "", -ENOENT, "HTTP 404"},
    {"the name is taken", 409, "{\"reason\": \"AlreadyExists\"}", -EEXIST, ""},
    {"a conflict", 409, "{\"reason\": \"Conflict\"}", -ESTALE, ""},
    {"an expired version", 410, "{}", -ESTALE, ""},
    {"invalid", 422, "{}", -EINVAL, ""},
    {"a failed test", 422, "{}", -ESTALE, "", true},
    {"a patch with an invalid result", 422, "{\"details\": {\"causes\": []}}", -EINVAL, "", true},
    {"too many", 429, "{}", -EAGAIN, ""},
    {"too slow", 504, "{}", -ETIMEDOUT, ""},
};

static void check_decoding(void **state)
{
    const struct decoding *row = *state;
    SL_AUTO_ARENA arena = {0};
    SL_AUTO_BUF body = {0};
    sl_buf_puts(&body, row->body);
    sl_reply reply = sl_rest_decode(&arena, &(sl_rest_request){.json_patch = row->json_patch},
                                    row->status, &body);
    assert_int_equal(reply.code, row->code);
    if (row->code)
        assert_contains(reply.error, row->want);
    else
        assert_json(reply.body, row->want);
}

static void a_controller_revision_is_sent_as_go_would_write_it(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *body = sl_json_load(
        "{\"z\": [0.1, -2.5e-5, 10, true], \"a\": \"<b> & \\\\u00AB \\\" \\u001F \\u2028 0.10\"}");
    sl_request request = {SL_CREATE, {NULL, &sl_kind_controller_revision, "shop"}, .body = body};
    assert_string_equal(sl_rest_encode(&arena, &request).body,
                        "{\"a\":\"\\u003cb\\u003e \\u0026 \\\\u00AB \\\" \\u001f \\u2028 0.10\","
                        "\"z\":[0.1,-0.000025,10,true]}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_controller_revision_is_sent_as_go_would_write_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_ROWS(encodings, check_encoding) +
           RUN_ROWS(decodings, check_decoding);
}
