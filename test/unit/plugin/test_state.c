/* State that holds a Secret's value is stored without it, and comes back whole. */
#include <string.h>

#include "base/json.h"
#include "base/mask.h"
#include "base/redact.h"
#include "plugin/message.h"
#include "plugin/method.h"
#include "plugin/state.h"
#include "support/check.h"

static const struct row {
    const char *name;
    const char *secrets, *state; /* JSON; the secrets are a list, or variables */
    const char *hidden;          /* must not be in what is stored */
    const char *later_secrets, *later_state, *error;
} rows[] = {
    {"a URL that begins with a secret", "[\"https://db.example\"]",
     "{\"job\":\"https://db.example/jobs/1\"}", "db.example"},
    {"a text that holds a secret by chance", "[\"5432\"]", "{\"id\":\"build-15432\"}", "5432"},
    {"a key, and a list", "[\"hunter2\"]", "{\"hunter2\":[\"a hunter2 b\",null,1.5]}", "hunter2"},
    {"escaped for a URL and as base64", "[\"p@ss w/rd\"]",
     "{\"a\":\"p%40ss%20w%2Frd\",\"b\":\"cEBzcyB3L3Jk\"}", "cEBz"},
    {"quotes and line breaks", "[\"first \\\"line\\\"\\nsecond line\\n\"]",
     "{\"a\":\"first \\\"line\\\"\\nsecond line\\n\",\"b\":\"second line\"}", "second"},
    {"a long number", "[\"424242424242424242424242\"]", "{\"a\":4.242424242424242e23}", "4242"},
    {"text that looks like a mask", "[\"hunter2\"]", "{\"a\":\"${0:raw} $$ ***** hunter2$\"}",
     "hunter2"},
    {"a short secret that overlaps a long one", "[\"xc\",\"correct horse\"]",
     "{\"a\":\"xcorrect horse\"}", "horse"},
    {"an empty secret keeps its place", "[\"\",\"hunter2\"]", "{\"a\":\"hunter2\"}", "hunter2",
     "[\"set since\",\"hunter2\"]"},
    {"a secret that has changed gives its new value", "[\"hunter2\"]", "{\"a\":\"?k=hunter2\"}",
     "hunter2", "[\"new \\\"one\\\"\"]", "{\"a\":\"?k=new \\\"one\\\"\"}"},
    {"a secret that is gone is an error", "[\"hunter2\"]", "{\"a\":\"hunter2\"}", "hunter2", "[]",
     .error = "a Secret that is gone"},
    {"a variable is known by its name", "{\"URL\":\"db://shop\"}", "{\"a\":\"db://shop/1\"}",
     "shop", "{\"A_TOKEN\":\"hunter2\",\"URL\":\"db://shop\"}"},
    {"a variable that is gone is named", "{\"URL\":\"db://shop\"}", "{\"a\":\"db://shop/1\"}",
     "shop", "{\"A_TOKEN\":\"hunter2\"}", .error = "URL of envFrom"},
};

static json_t *load(sl_arena *arena, const char *text)
{
    return sl_arena_json(arena, sl_json_load(text));
}

static sl_mask_secrets keys(const json_t *secrets)
{
    return json_is_object(secrets) ? (sl_mask_secrets){.variables = secrets}
                                   : (sl_mask_secrets){.listed = secrets};
}

static int receive(sl_arena *arena, const char *name, json_t *sent, json_t *secrets, json_t **ret,
                   sl_error *err)
{
    const sl_method *method = sl_method_find(name);
    json_t *forms = sl_arena_json(arena, json_array());
    sl_redact_learn(forms, secrets);
    sl_redact_learn(forms, sl_arena_pack(arena, "[O*]", json_object_get(secrets, "URL")));
    SL_AUTO_BUF bytes = {0};
    assert_int_equal(sl_message_encode(method->response, sent, &bytes, err), 0);
    int r = sl_method_read_reply(method, &bytes, (sl_reply_secrets){forms, forms, keys(secrets)},
                                 ret, err);
    sl_arena_json(arena, r == 0 ? *ret : NULL);
    return r;
}

static void check_row(void **state)
{
    const struct row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_t *reply = NULL, *sent = sl_arena_pack(&arena, "{s:s, s:s}", "phase", "PHASE_RUNNING",
                                                "status_json", row->state);
    assert_int_equal(
        receive(&arena, "StepPlugin/Run", sent, load(&arena, row->secrets), &reply, NULL), 0);
    const char *stored = sl_json_str(reply, "status_json");
    assert_null(strstr(stored, row->hidden));

    json_t *next = NULL;
    sl_error err;
    int r = sl_plugin_state_restore(
        &arena, sl_arena_pack(&arena, "{s:s}", "status_json", stored),
        keys(load(&arena, row->later_secrets ? row->later_secrets : row->secrets)), &next, &err);
    assert_int_equal(r, row->error ? -EINVAL : 0);
    if (row->error) {
        assert_contains(err.text, row->error);
        return;
    }
    assert_true(json_equal(load(&arena, sl_json_str(next, "status_json")),
                           load(&arena, row->later_state ? row->later_state : row->state)));
}

static void a_measurement_gets_its_metadata_back(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    json_t *secrets = load(&arena, "[\"5432\"]"), *reply = NULL;
    json_t *sent = sl_arena_json(&arena, yaml("{phase: PHASE_RUNNING, metadata: {id: b-15432}}"));
    assert_int_equal(receive(&arena, "MetricPlugin/Run", sent, secrets, &reply, NULL), 0);
    const char *stored = sl_arena_own(&arena, sl_json_dump(reply));
    assert_null(strstr(stored, "5432"));

    json_t *request = sl_arena_pack(&arena, "{s:O, s:s}", "metadata", sl_json_at(reply, "metadata"),
                                    "measurement_json", stored);
    json_t *next = NULL;
    assert_int_equal(sl_plugin_state_restore(&arena, request, keys(secrets), &next, NULL), 0);
    assert_json(sl_json_at(next, "metadata"), "{id: b-15432}");
    assert_json(load(&arena, sl_json_str(next, "measurement_json")),
                "{phase: PHASE_RUNNING, metadata: {id: b-15432}}");
}

static void outputs_and_logs_lose_their_secrets(void **state)
{
    (void)state;
    SL_AUTO_ARENA arena = {0};
    json_t *secrets = load(&arena, "[\"hunter2\"]"), *reply = NULL;
    json_t *sent = sl_arena_json(
        &arena, yaml("{phase: PHASE_SUCCESSFUL, outputs: {a: x hunter2, b: plain}, log: []}"));
    for (int i = 0; i < 100; i++)
        json_array_append_new(sl_json_at(sent, "log"), json_sprintf("%d hunter2", i));
    assert_int_equal(receive(&arena, "StepPlugin/Run", sent, secrets, &reply, NULL), 0);

    assert_json(sl_json_at(reply, "outputs"), "{a: 'x *****', b: plain}");
    assert_int_equal(json_object_size(sl_json_at(reply, "masked_outputs")), 1);
    assert_json(sl_unmask(&arena, sl_json_str(reply, "masked_outputs", "a"), keys(secrets)),
                "x hunter2");
    assert_int_equal(json_array_size(sl_json_at(reply, "log")), 20);
    assert_json(json_array_get(sl_json_at(reply, "log"), 19), "'99 *****'");
}

static void names_that_cannot_be_kept_are_refused(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"{phase: PHASE_RUNNING, outputs: {a.b: x}}", "outputs: the name \"a.b\" must be"},
        {"{phase: PHASE_RUNNING, status_json: '{\"sluice.dev/step\": 1}'}", "is Sluice's own"},
        {"{phase: PHASE_RUNNING, status_json: '{\"sluice.dev/masked\": 1}'}", "is Sluice's own"},
    };
    for (size_t i = 0; i < SL_COUNT(cases); i++) {
        SL_AUTO_ARENA arena = {0};
        json_t *reply = NULL, *sent = sl_arena_json(&arena, yaml(cases[i][0]));
        sl_error err;
        assert_int_equal(receive(&arena, "StepPlugin/Run", sent, NULL, &reply, &err), -EBADMSG);
        assert_contains(err.text, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_measurement_gets_its_metadata_back),
        cmocka_unit_test(outputs_and_logs_lose_their_secrets),
        cmocka_unit_test(names_that_cannot_be_kept_are_refused),
    };
    return RUN_ROWS(rows, check_row) + cmocka_run_group_tests(tests, NULL, NULL);
}
