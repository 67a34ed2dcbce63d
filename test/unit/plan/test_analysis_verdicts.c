/* From a plugin's answers to a run's verdict. */
#include "base/clock.h"
#include "base/json.h"
#include "plan/analysis/analysis.h"
#include "support/analysis_scene.h"

#define GOOD "{number: 0.01}"
#define BAD "{number: 0.5}"
#define UNSURE "{phase: PHASE_INCONCLUSIVE}"
#define BROKEN "{phase: PHASE_ERROR, message: no route}"
#define LOW "successCondition: result < 0.05"

static const struct row {
    const char *name, *metric, *answers[8], *phase, *message;
} rows[] = {
    {"one good measurement", LOW, {GOOD}, "Successful"},
    {"no conditions", "count: 1", {BAD}, "Successful"},
    {"says which metric failed, and on what",
     LOW,
     {BAD},
     "Failed",
     "Metric \"m\" assessed Failed due to failed (1) > failureLimit (0): the value 0.5 does not "
     "meet successCondition \"result < 0.05\""},
    {"a failure condition alone passes", "failureCondition: result > 0.1", {GOOD}, "Successful"},
    {"a failure condition alone fails",
     "failureCondition: result > 0.1",
     {BAD},
     "Failed",
     "the value 0.5 meets failureCondition"},
    {"between the conditions",
     LOW ", failureCondition: result > 0.9",
     {BAD},
     "Inconclusive",
     "inconclusive (1) > inconclusiveLimit (0)"},
    {"failure outranks success", LOW ", failureCondition: result > 0", {GOOD}, "Failed", "meets"},
    {"the plugin's verdict stands",
     LOW,
     {"{phase: PHASE_FAILED, number: 0.01}"},
     "Failed",
     "the value is 0.01"},
    {"takes every measurement", LOW ", count: 3, interval: 1m", {GOOD, GOOD, GOOD}, "Successful"},
    {"no count and an interval has no end", LOW ", interval: 1m", {GOOD, GOOD, GOOD}, "Running"},
    {"within the failure limit",
     LOW ", count: '3', interval: 1m, failureLimit: '1'",
     {BAD, GOOD, GOOD},
     "Successful"},
    {"past the failure limit",
     LOW ", count: 5, interval: 1m, failureLimit: 1",
     {BAD, GOOD, BAD},
     "Failed",
     "failed (2) > failureLimit (1)"},
    {"within the inconclusive limit",
     LOW ", count: 2, interval: 1m, inconclusiveLimit: 1",
     {UNSURE, GOOD},
     "Successful"},
    {"errors do not count", LOW, {BROKEN, BROKEN, BROKEN, BROKEN, GOOD}, "Successful"},
    {"an error shows while it runs",
     LOW,
     {BROKEN},
     "Running",
     "Metric \"m\": plugin web: no route"},
    {"too many errors",
     LOW,
     {BROKEN, BROKEN, BROKEN, BROKEN, BROKEN},
     "Error",
     "consecutiveErrors (5) > consecutiveErrorLimit (4): plugin web: no route"},
    {"a measurement resets the errors",
     LOW ", count: 2, interval: 1m, consecutiveErrorLimit: 1",
     {BROKEN, GOOD, BROKEN, GOOD},
     "Successful"},
    {"a streak ends it early",
     LOW ", interval: 1m, failureLimit: -1, consecutiveSuccessLimit: 2",
     {GOOD, BAD, GOOD, GOOD},
     "Successful"},
    {"no streak and no failure limit",
     LOW ", count: 2, interval: 1m, failureLimit: -1, consecutiveSuccessLimit: 2",
     {BAD, GOOD},
     "Failed",
     "consecutiveSuccess (1) < consecutiveSuccessLimit (2)"},
    {"no streak within the failure limit",
     LOW ", count: 3, interval: 1m, failureLimit: 1, consecutiveSuccessLimit: 2",
     {GOOD, BAD, GOOD},
     "Inconclusive",
     "consecutiveSuccessLimit"},
    {"warns of a metric that cannot fail",
     LOW ", count: 1, failureLimit: 1",
     {BAD},
     "Successful",
     "Metric \"m\" cannot fail"},
    {"NaN fails a success condition", LOW, {"{number: NaN}"}, "Failed", "no data"},
    {"NaN never passes a failure condition",
     "failureCondition: 'result[0] > 0.1'",
     {"{numbers: {values: [NaN]}}"},
     "Inconclusive",
     "no data: the value is [NaN]"},
    {"NaN never passes by a plugin's verdict",
     "count: 1",
     {"{phase: PHASE_SUCCESSFUL, text: '[NaN]'}"},
     "Inconclusive",
     "no data"},
    {"NaN passes when it is expected",
     "successCondition: isNaN(result) || result < 1",
     {"{number: NaN}"},
     "Successful"},
    {"infinity is a number",
     "failureCondition: isInf(result)",
     {"{number: -Infinity}"},
     "Failed",
     "the value -Inf meets"},
    {"an empty result",
     "successCondition: 'result[0] < 1', consecutiveErrorLimit: 0",
     {"{numbers: {}}"},
     "Error",
     "no data: the result is empty"},
    {"a guard against an empty result",
     "successCondition: 'len(result) == 0 || result[0] < 1'",
     {"{numbers: {}}"},
     "Successful"},
    {"text is judged",
     "successCondition: result == 'UP'",
     {"{text: DOWN}"},
     "Failed",
     "the value DOWN does not meet"},
    {"empty text is a value", "successCondition: result == ''", {"{text: ''}"}, "Successful"},
    {"JSON is judged",
     "successCondition: result.ok && result.n > 2",
     {"{json: '{\"ok\": true, \"n\": 3}'}"},
     "Successful"},
    {"a condition must give a boolean",
     "successCondition: result + 1, consecutiveErrorLimit: 0",
     {GOOD},
     "Error",
     "must give true or false"},
    {"an empty answer", "consecutiveErrorLimit: 0", {"{}"}, "Error", "neither a phase nor a value"},
};

static void check_row(void **state)
{
    const struct row *row = *state;
    SCENE(s);
    run_add(&s, sl_arena_format(&s.arena, "{metrics: [{name: m, provider: {web: {}}, %s}]}",
                                row->metric));

    for (const char *const *answer = row->answers; *answer; answer++) {
        assert_int_equal(run_settle(&s, sl_analysis_plan), 0);
        scene_answer(&s, scene_find_call(&s, "MetricPlugin/Run"), *answer);
        assert_int_equal(run_settle(&s, sl_analysis_plan), 1);
        assert_null(scene_find_call(&s, "MetricPlugin/Run"));
        s.now_ms += SL_MINUTE;
    }

    assert_string_equal(sl_json_str(run_status(&s), "phase"), row->phase);
    if (row->message)
        assert_contains(sl_json_str(run_status(&s), "message"), row->message);
    else
        assert_null(sl_json_str(run_status(&s), "message"));
}

int main(void)
{
    return RUN_ROWS(rows, check_row);
}
