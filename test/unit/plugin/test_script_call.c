/* What a script is given, and what its exit, output and files mean. */
#include "base/json.h"
#include "plugin/message.h"
#include "plugin/script_call.h"
#include "support/check.h"

#define RUN "StepPlugin/Run"
#define MEASURE "MetricPlugin/Run"
#define VALIDATE "StepPlugin/Validate"

static const struct input_row {
    const char *name, *method, *request, *verb, *want;
} inputs[] = {
    {"embedded JSON becomes values", RUN,
     "{config_json: '{\"a\": [1]}', status_json: '{\"job\": 7}',"
     " resource: {kind: Rollout, name: web, json: '{\"spec\": {\"replicas\": 2}}'}}",
     "run",
     "{config: {a: [1]}, status: {job: 7}, config_json: null,"
     " resource: {kind: Rollout, name: web, spec: {replicas: 2}, json: null}}"},
    {"nothing is null", "StepPlugin/Abort", "{}", "abort",
     "{config: {}, status: {}, resource: {}, step_index: 0, targets: [], reason: ''}"},
    {"a measurement's status is in its metadata", "MetricPlugin/Resume",
     "{metadata: {status: '{\"job\": 7}'}}", "measure", "{status: {job: 7}, metric: {}}"},
    {"validation has no status", VALIDATE, "{pending: [token]}", "validate",
     "{pending: [token], status: null}"},
};

static void check_input(void **state)
{
    const struct input_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *request = yaml(row->request);
    const sl_method *method = sl_method_find(row->method);
    assert_string_equal(sl_script_verb(method), row->verb);
    assert_json_has(sl_script_input(&arena, method, request), row->want);
}

static const struct reply_row {
    const char *name, *method;
    sl_script_result result;
    const char *want, *error, *input, *printed;
} replies[] = {
    {"0 is success", RUN, {0, .last_line = "done"}, "{phase: PHASE_SUCCESSFUL, message: done}"},
    {"10 is failure", RUN, {10, .last_error = "bad"}, "{phase: PHASE_FAILED, message: bad}"},
    {"11 is running", RUN, {11, .last_error = "noise"}, "{phase: PHASE_RUNNING}"},
    {"1 is an error, whose files do not count",
     RUN,
     {1, "exited with status 1: oops", .files = {"{"}},
     "{phase: PHASE_ERROR, message: 'the script exited with status 1: oops'}"},
    {"the files",
     RUN,
     {11, .files = {"{\"a\": 1}\n", "url=a=b\r\n\nempty=\nurl=c=d\n", "1.5\n"}},
     "{phase: PHASE_RUNNING, status_json: '{\"a\": 1}', outputs: {url: c=d, empty: ''},"
     " requeue_after_ms: 1500}"},
    {"empty files", RUN, {0, .files = {"\n", "", " "}}, "{phase: PHASE_SUCCESSFUL}"},
    {"a status that is no object", RUN, {0, .files = {"7"}}, .error = "$SLUICE_STATUS: must hold"},
    {"an output with no name", RUN, {0, .files = {NULL, "=1"}}, .error = "must read NAME=value"},
    {"a bad time", RUN, {11, .files = {NULL, NULL, "soon"}}, .error = "$SLUICE_REQUEUE: must hold"},
    {"a number as bc prints it", MEASURE, {0, .last_line = " .25"}, "{number: 0.25}"},
    {"NaN", MEASURE, {0, .last_line = "NaN"}, "{number: 'NaN'}"},
    {"JSON", MEASURE, {0, .last_line = "[1, 2]"}, "{json: '[1, 2]'}"},
    {"text", MEASURE, {0, .last_line = "0x10"}, "{text: '0x10'}"},
    {"a cut value", MEASURE, {0, .last_line = "[1", .last_line_cut = true}, .error = "too long"},
    {"no value and no condition", MEASURE, {0}, "{phase: PHASE_SUCCESSFUL}"},
    {"no value for a condition",
     MEASURE,
     {0},
     .error = "printed no value",
     .input = "{metric: {successCondition: result < 1}}"},
    {"a failed measurement",
     MEASURE,
     {10, .last_line = "9"},
     "{phase: PHASE_FAILED, message: '9'}"},
    {"a measurement keeps its status",
     "MetricPlugin/Resume",
     {11, .files = {NULL, NULL, "2m"}},
     "{phase: PHASE_RUNNING, metadata: {status: '{}'}, resume_after_ms: 120000}",
     .input = "{metadata: {status: '{}'}}"},
    {"valid", VALIDATE, {0}, "{}", .printed = "[chatter]"},
    {"refused",
     VALIDATE,
     {10},
     "{problems: [{field: 'a[0].b', message: 'must be: a URL'}, {message: 'too many: keys'}]}",
     .printed = "['a[0].b: must be: a URL', 'too many: keys']"},
    {"refused in silence",
     VALIDATE,
     {10},
     "{problems: [{message: the script refuses this config}]}"},
    {"a crash is no refusal", VALIDATE, {-1, "was killed"}, .error = "the script was killed"},
    {"nothing to collect", "MetricPlugin/GarbageCollect", {0}, "{}"},
};

static void check_reply(void **state)
{
    const struct reply_row *row = *state;
    SL_AUTO_ARENA arena = {0};
    json_auto_t *input = row->input ? yaml(row->input) : NULL;
    sl_script_result result = row->result;
    result.printed = row->printed ? sl_arena_json(&arena, yaml(row->printed)) : NULL;
    const sl_method *method = sl_method_find(row->method);
    json_t *reply = NULL;
    sl_error err = {""};
    int r = sl_script_reply(&arena, method, input, &result, &reply, &err);
    if (row->error) {
        assert_true(r < 0);
        assert_contains(err.text, row->error);
        return;
    }
    assert_string_equal(err.text, "");
    assert_json(reply, row->want);
    SL_AUTO_BUF bytes = {0};
    assert_int_equal(sl_message_encode(method->response, reply, &bytes, NULL), 0);
}

int main(void)
{
    return RUN_ROWS(inputs, check_input) + RUN_ROWS(replies, check_reply);
}
