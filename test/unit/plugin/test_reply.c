/* Messages on the wire, and what makes a reply valid. */
#include <string.h>

#include "base/json.h"
#include "plugin/message.h"
#include "plugin/method.h"
#include "support/check.h"

#define STEP "StepPlugin/Run"
#define METRIC "MetricPlugin/Run"
#define DESCRIBE "RouterPlugin/Describe"
#define ROUTE "RouterPlugin/Route"
#define REF(members) "{phase: PHASE_SUCCESSFUL, objects: [{" members "}]}"
#define ROUTE_KIND "api_versions: [gateway.networking.k8s.io/v1], kind: HTTPRoute, "
#define OBJECT "'{\"kind\":\"Ingress\",\"metadata\":{\"name\":\"shop\"}}'"
#define BYTES(text) .bytes = (text), .length = sizeof(text) - 1

static const struct reply_row {
    const char *name, *method;
    const char *sent; /* YAML; or else the bytes */
    const char *want; /* YAML, when it is not what was sent */
    const char *error;
    const char *secret;
    const char *bytes;
    size_t length;
    const char *others_secret; /* from another call to the same plugin */
} replies[] = {
    {"every field of a step", STEP,
     "{phase: PHASE_RUNNING, message: é, requeue_after_ms: 4294967295, status_json: '{\"a\": 1}',"
     " waiting: true}"},
    {"defaults are left out", STEP, "{phase: PHASE_FAILED, message: '', waiting: false}",
     "{phase: PHASE_FAILED}"},
    {"a zero is a value", METRIC, "{number: 0.0}"},
    {"empty text is a value", METRIC, "{text: ''}"},
    {"no numbers are a value", METRIC, "{numbers: {}}"},
    {"numbers that JSON lacks", METRIC, "{numbers: {values: [1.5, NaN, Infinity, -Infinity]}}"},
    {"maps", METRIC, "{phase: PHASE_RUNNING, metadata: {a: b, c: ''}, result_metadata: {'': d}}"},
    {"an inconclusive measurement", METRIC, "{phase: PHASE_INCONCLUSIVE}"},
    {"an abort with no phase has succeeded", "StepPlugin/Abort", "{}", "{phase: PHASE_SUCCESSFUL}"},
    {"a collection has no phase", "MetricPlugin/GarbageCollect", "{}"},
    {"a field from a newer protocol", STEP, BYTES("\x08\x02\xa0\x06\x01"),
     .want = "{phase: PHASE_SUCCESSFUL}"},
    {"the last of two equal keys", METRIC,
     BYTES("\x08\x01\x3a\x06\x0a\x01k\x12\x01x\x3a\x06\x0a\x01k\x12\x01y"),
     .want = "{phase: PHASE_RUNNING, metadata: {k: 'y'}}"},

    {"a run with no phase", STEP, "{message: done}", .error = "it has no phase"},
    {"an inconclusive step", STEP, "{phase: PHASE_INCONCLUSIVE}", .error = "for measurements"},
    {"a measurement with nothing", METRIC, "{message: hi}", .error = "no phase and no value"},
    {"an unknown phase", STEP, BYTES("\x08\x63"), .error = "phase: unknown value 99"},
    {"bad UTF-8", STEP, BYTES("\x08\x02\x12\x02\xff\xfe"), .error = "message: not valid UTF-8"},
    {"bad UTF-8 in a key", METRIC, BYTES("\x08\x01\x3a\x03\x0a\x01\xff"),
     .error = "metadata: key: not valid UTF-8"},
    {"junk behind a NUL", STEP, BYTES("\x08\x02\x22\x04{}\0x"),
     .error = "status_json: holds a NUL"},
    {"a message that is cut short", STEP, BYTES("\x08\x02\x12\x05x"),
     .error = "not a StepResponse"},
    {"bad JSON as status", STEP, "{phase: PHASE_SUCCESSFUL, status_json: '{'}",
     .error = "status_json: not valid JSON"},
    {"a list as status", STEP, "{phase: PHASE_SUCCESSFUL, status_json: '[]'}",
     .error = "must be a JSON object"},
    {"bad JSON as a value", METRIC, "{json: nope}", .error = "json: not valid JSON"},
    {"no JSON as a value", METRIC, "{json: ''}", .error = "json: not valid JSON"},

    {"a route with no phase has succeeded", ROUTE, "{}", "{phase: PHASE_SUCCESSFUL}"},
    {"so has a description", DESCRIBE, "{external: true}",
     "{phase: PHASE_SUCCESSFUL, external: true}"},
    {"a failed route", ROUTE, "{phase: PHASE_FAILED}", .error = "in place of FAILED"},
    {"an inconclusive description", DESCRIBE, "{phase: PHASE_INCONCLUSIVE}", .error = "no verdict"},
    {"a running description", DESCRIBE, "{phase: PHASE_RUNNING}", .error = "RUNNING is for Route"},
    {"a route by name", DESCRIBE, REF(ROUTE_KIND "namespace: edge, name: shop")},
    {"routes by label", DESCRIBE, REF(ROUTE_KIND "selector_json: '{}'")},
    {"an Ingress to make", DESCRIBE,
     REF("api_versions: [networking.k8s.io/v1], kind: Ingress, name: a, created: true")},
    {"a Secret", DESCRIBE, REF("api_versions: [v1], kind: Secret, name: a"),
     .error = "objects[0]: a router may ask only for"},
    {"a role among the versions", DESCRIBE,
     REF("api_versions: [a.io/v1, rbac.authorization.k8s.io/v1], kind: Role, name: a"),
     .error = "may ask only for"},
    {"a NetworkPolicy", DESCRIBE,
     REF("api_versions: [networking.k8s.io/v1], kind: NetworkPolicy, name: a"),
     .error = "may ask only for"},
    {"an AdminNetworkPolicy", DESCRIBE,
     REF("api_versions: [policy.networking.k8s.io/v1alpha1], kind: AdminNetworkPolicy, name: a"),
     .error = "may ask only for"},
    {"an Application", DESCRIBE,
     REF("api_versions: [argoproj.io/v1alpha1], kind: Application, name: a"),
     .error = "may ask only for"},
    {"a path as a version", DESCRIBE, REF("api_versions: [a.io/../apps/v1], kind: A, name: a"),
     .error = "api_versions[0]: must read GROUP/VERSION"},
    {"no version", DESCRIBE, REF("kind: A, name: a"), .error = "api_versions: must have"},
    {"no name", DESCRIBE, REF(ROUTE_KIND "namespace: a"), .error = "name: must be an object's"},
    {"a name and a selector", DESCRIBE, REF(ROUTE_KIND "name: a, selector_json: '{}'"),
     .error = "cannot go with name"},
    {"a selector as text", DESCRIBE, REF(ROUTE_KIND "selector_json: a=b"),
     .error = "must be a LabelSelector"},
    {"half an object", ROUTE, "{objects_json: ['{\"spec\":{}}']}",
     .error = "objects_json[0]: must be a whole object"},
    {"an object twice", ROUTE, "{objects_json: [" OBJECT ", " OBJECT "]}",
     .error = "objects_json[1]: an earlier item"},
    {"a secret is hidden in a router's words, and not in its objects", ROUTE,
     "{phase: PHASE_RUNNING, message: shop lags, objects_json: [" OBJECT "]}",
     "{phase: PHASE_RUNNING, message: '***** lags', objects_json: [" OBJECT "]}", .secret = "shop"},

    {"a secret in a step", STEP,
     "{phase: PHASE_FAILED, message: bad hunter2, status_json: '{\"hunter2\": "
     "[\"\\u0068unter2\"]}'}",
     "{phase: PHASE_FAILED, message: 'bad *****', status_json: '{\"*****\":[\"*****\"]}'}",
     .secret = "hunter2"},
    {"a secret in a measurement", METRIC, "{text: hunter2, result_metadata: {url: '/?k=hunter2'}}",
     "{text: '*****', result_metadata: {url: '/?k=*****'}}", .secret = "hunter2"},
    {"another call's secret is hidden in words, and not in data", METRIC,
     "{message: bad hunter2, text: hunter2}", "{message: 'bad *****', text: hunter2}",
     .others_secret = "hunter2"},
    {"a secret under a key that is repeated", METRIC, "{json: '{\"a\": \"hunter2\", \"a\": 1}'}",
     "{json: '{\"a\":1}'}", .secret = "hunter2"},
    {"a secret that looks like syntax", STEP, "{phase: PHASE_SUCCESSFUL, status_json: '{\"a\":1}'}",
     .secret = ":"},
    {"a secret number in a step's status", STEP,
     "{phase: PHASE_RUNNING, status_json: '{\"a\":[4.242424242424242e23,42]}'}",
     "{phase: PHASE_RUNNING, status_json: '{\"a\":[\"*****\",42]}'}",
     .secret = "424242424242424242424242"},
    {"the host of a secret URL is hidden in words, and not in data", METRIC,
     "{message: db.example is down, text: db.example}",
     "{message: '***** is down', text: db.example}", .secret = "https://db.example/x"},
    {"a secret that looks like a phase", STEP, "{phase: PHASE_FAILED}", .secret = "FAILED"},
};

static int read_reply(const char *method, json_t *sent, sl_reply_secrets secrets, json_t **ret,
                      sl_error *err)
{
    SL_AUTO_BUF bytes = {0};
    assert_int_equal(sl_message_encode(sl_method_find(method)->response, sent, &bytes, err), 0);
    return sl_method_read_reply(sl_method_find(method), &bytes, secrets, ret, err);
}

static void check_reply(void **state)
{
    const struct reply_row *row = *state;
    json_auto_t *own = json_pack("[s*]", row->secret);
    json_auto_t *all = json_pack("[s*, s*]", row->secret, row->others_secret);
    sl_reply_secrets secrets = {own, all};
    json_auto_t *sent = row->sent ? yaml(row->sent) : NULL;
    json_auto_t *got = NULL;
    sl_error err;
    int r = sent ? read_reply(row->method, sent, secrets, &got, &err)
                 : sl_method_read_reply(sl_method_find(row->method),
                                        &(sl_buf){(char *)row->bytes, row->length}, secrets, &got,
                                        &err);

    assert_int_equal(r, row->error ? -EBADMSG : 0);
    if (row->error)
        assert_contains(err.text, row->error);
    else
        assert_json(got, row->want ? row->want : row->sent);
}

static const struct limit_row {
    const char *name, *field;
    const char *opening, *middle, *closing; /* the first and the last are repeated */
    size_t times;
    const char *error;
} limits[] = {
    {"the largest status", "status_json", " ", "{}", "", SL_PLUGIN_MAX_STATE_BYTES - 2},
    {"a byte more", "status_json", " ", "{}", "", SL_PLUGIN_MAX_STATE_BYTES - 1, "limit of 16 KiB"},
    {"the deepest status", "status_json", "{\"a\":", "1", "}", SL_PLUGIN_MAX_STATE_DEPTH},
    {"a level more", "status_json", "{\"a\":", "[]", "}", SL_PLUGIN_MAX_STATE_DEPTH, "64 deep"},
    {"a long message is cut", "message", "é", "", "", 100000},
};

static void check_limit(void **state)
{
    const struct limit_row *row = *state;
    SL_AUTO_BUF text = {0};
    for (size_t i = 0; i <= 2 * row->times; i++)
        sl_buf_puts(&text, i < row->times   ? row->opening
                           : i > row->times ? row->closing
                                            : row->middle);
    json_auto_t *sent = json_pack("{s:s, s:s}", "phase", "PHASE_SUCCESSFUL", row->field, text.data);
    json_auto_t *got = NULL;
    sl_error err;

    assert_int_equal(read_reply(STEP, sent, (sl_reply_secrets){0}, &got, &err),
                     row->error ? -EBADMSG : 0);
    if (row->error)
        assert_contains(err.text, row->error);
    assert_true(json_string_length(sl_json_at(got, "message")) <= SL_PLUGIN_MAX_MESSAGE_BYTES);
}

static void the_cut_of_a_long_message_shows_no_part_of_a_secret(void **state)
{
    (void)state;
    json_auto_t *forms = json_pack("[s]", "correct-horse-battery");
    json_auto_t *sent =
        json_pack("{s:s, s:o}", "phase", "PHASE_FAILED", "message",
                  json_sprintf("%*s and so on", (int)SL_PLUGIN_MAX_MESSAGE_BYTES + 4,
                               "correct-horse-battery"));
    const sl_reply_secrets cases[] = {{.own = forms}, {.all = forms}};
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        json_auto_t *got = NULL;
        assert_int_equal(read_reply(STEP, sent, cases[i], &got, NULL), 0);
        assert_contains(sl_json_str(got, "message"), "*****");
        assert_null(strstr(sl_json_str(got, "message"), "correct"));
    }
}

static const struct request_row {
    const char *name, *request, *error;
} requests[] = {
    {"a gate's request",
     "{resource: {kind: ApplicationSet, json: '{}'}, step_index: -1, wave_index: 2,"
     " targets: [{application: a, new_versions: ['1.0', '']}, {}]}"},
    {"a field that is not there", "{resource: {colour: red}}", "resource: colour: not a field"},
    {"a number as text", "{step_index: '1'}", "step_index: wrong type"},
    {"a number too large", "{step_index: 2147483648}", "step_index: wrong type or range"},
    {"one value for many", "{targets: {}}", "targets: must be an array"},
};

static void check_request(void **state)
{
    const struct request_row *row = *state;
    const ProtobufCMessageDescriptor *type = sl_method_find(STEP)->request;
    json_auto_t *request = yaml(row->request), *back = NULL;
    SL_AUTO_BUF bytes = {0};
    sl_error err;

    assert_int_equal(sl_message_encode(type, request, &bytes, &err), row->error ? -EINVAL : 0);
    if (row->error) {
        assert_contains(err.text, row->error);
        return;
    }
    assert_int_equal(sl_message_decode(type, bytes.data, bytes.length, &back, &err), 0);
    assert_json(back, row->request);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cut_of_a_long_message_shows_no_part_of_a_secret),
    };
    return RUN_ROWS(replies, check_reply) + RUN_ROWS(limits, check_limit) +
           RUN_ROWS(requests, check_request) + cmocka_run_group_tests(tests, NULL, NULL);
}
