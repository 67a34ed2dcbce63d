/* sluice/testing.h, as a plugin's own tests would use it. */
#include <sluice/testing.h>

#include "support/check.h"

static sluice_phase lock(sluice_call *call, const sluice_step *step)
{
    if (sluice_cancelled(call))
        return sluice_reply_error(call, "%s gave up", (const char *)sluice_userdata(call));
    sluice_log(call, "locking %s", step->resource.name);
    json_object_set(step->status, "table", json_object_get(step->config, "table"));
    for (size_t i = 0; i < step->n_targets; i++)
        sluice_set_output(call, step->targets[i].application, "%s",
                          json_string_value(json_array_get(step->targets[i].new_versions, 0)));
    return sluice_reply_waiting(call, 1500, "step %d of %s", step->step_index, step->execution_id);
}

static void a_step_gets_its_request_and_shows_its_reply(void **state)
{
    (void)state;
    sluice_test_reply *reply = sluice_test_step(
        lock,
        "{\"resource\": {\"name\": \"cart\"}, \"execution_id\": \"e1\", \"step_index\": 2,"
        " \"config\": {\"table\": \"orders\"}, \"status\": {\"kept\": 1},"
        " \"targets\": [{\"application\": \"eu\", \"new_versions\": [\"1.2.0\"]}]}",
        NULL);
    assert_int_equal(reply->phase, SLUICE_RUNNING);
    assert_true(reply->waiting);
    assert_int_equal(reply->again_ms, 1500);
    assert_string_equal(reply->message, "step 2 of e1");
    assert_json(reply->status, "{kept: 1, table: orders}");
    assert_json(reply->outputs, "{eu: 1.2.0}");
    assert_json(reply->log, "[locking cart]");
    sluice_test_reply_free(reply);
}

static void a_call_can_be_cancelled_and_have_userdata(void **state)
{
    (void)state;
    sluice_test_reply *reply = sluice_test_step(lock, SLUICE_JSON({"cancelled" : true}), "locker");
    assert_int_equal(reply->phase, SLUICE_ERROR);
    assert_string_equal(reply->message, "locker gave up");
    sluice_test_reply_free(reply);
}

static sluice_phase measure(sluice_call *call, const sluice_metric *metric)
{
    json_object_set_new(metric->metadata, "by", json_string(metric->metric_name));
    return json_object_size(metric->config) ? sluice_reply_json(call, metric->config)
                                            : sluice_reply_number(call, 0.5);
}

static void a_measurement_shows_its_value(void **state)
{
    (void)state;
    sluice_test_reply *reply = sluice_test_metric(measure, "{\"metric_name\": \"errors\"}", NULL);
    assert_int_equal(reply->phase, SLUICE_MEASURED);
    assert_true(reply->n_numbers == 1 && reply->numbers[0] == 0.5);
    assert_json(reply->metadata, "{by: errors}");
    sluice_test_reply_free(reply);

    reply = sluice_test_metric(measure, "{\"config\": {\"up\": true}}", NULL);
    assert_json(reply->value, "{up: true}");
    sluice_test_reply_free(reply);
}

static void validate(sluice_call *call, const sluice_validation *validation)
{
    sluice_refuse_unknown_keys(call, "", validation->config, SLUICE_KEYS("table", "offline"));
    if (json_object_get(validation->config, "offline"))
        sluice_reply_error(call, "cannot tell");
    else if (!json_object_get(validation->config, "table"))
        sluice_problem(call, "table", "is required");
}

static const struct row {
    const char *name, *request;
    sluice_phase phase;
    const char *message, *problems;
} rows[] = {
    {"a valid config", "{\"config\": {\"table\": 1}}", SLUICE_SUCCESSFUL, "", "[]"},
    {"a misspelt key", "{\"config\": {\"tabel\": 1}}", SLUICE_FATAL,
     "tabel: no such option (did you mean table?); table: is required",
     "[{field: tabel, unknown_key: true}, {field: table, unknown_key: false}]"},
    {"no answer", "{\"config\": {\"offline\": 1}}", SLUICE_ERROR, "cannot tell", "[]"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    sluice_test_reply *reply = sluice_test_validate(validate, row->request, NULL);
    assert_int_equal(reply->phase, row->phase);
    assert_string_equal(reply->message, row->message);
    assert_json_has(reply->problems, row->problems);
    sluice_test_reply_free(reply);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_gets_its_request_and_shows_its_reply),
        cmocka_unit_test(a_call_can_be_cancelled_and_have_userdata),
        cmocka_unit_test(a_measurement_shows_its_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_ROWS(rows, check_row);
}
