#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "plan/analysis/run.h"

static const struct {
    const char *name, *counter;
} verdicts[] = {
    [SL_VERDICT_RUNNING] = {"Running"},
    [SL_VERDICT_SUCCESSFUL] = {"Successful", "successful"},
    [SL_VERDICT_INCONCLUSIVE] = {"Inconclusive", "inconclusive"},
    [SL_VERDICT_ERROR] = {"Error", "error"},
    [SL_VERDICT_FAILED] = {"Failed", "failed"},
};

const char *sl_verdict_name(sl_verdict verdict)
{
    return verdicts[verdict].name;
}

const char *sl_verdict_counter(sl_verdict verdict)
{
    return verdicts[verdict].counter;
}

sl_verdict sl_verdict_of(const json_t *holder)
{
    for (size_t i = 0; i < SL_COUNT(verdicts); i++)
        if (sl_equal(sl_json_str(holder, "phase"), verdicts[i].name))
            return (sl_verdict)i;
    return SL_VERDICT_RUNNING;
}

/* ---- One metric. */

typedef struct assessment {
    sl_verdict verdict;
    const char *cause; /* of a verdict that is worse than Successful */
} assessment;

static assessment assess(const sl_series *series)
{
    const sl_analysis_metric *metric = series->metric;
    sl_pass *pass = series->run->pass;
    const struct {
        sl_verdict verdict;
        const char *counter, *counter_name, *limit_name;
        int64_t limit;
    } limits[] = {
        {SL_VERDICT_ERROR, "consecutiveError", "consecutiveErrors", "consecutiveErrorLimit",
         metric->error_limit},
        {SL_VERDICT_INCONCLUSIVE, "inconclusive", "inconclusive", "inconclusiveLimit",
         metric->inconclusive_limit},
        {SL_VERDICT_FAILED, "failed", "failed", "failureLimit", metric->failure_limit},
    };
    for (size_t i = 0; i < SL_COUNT(limits); i++) {
        int64_t seen = sl_json_int(series->result, limits[i].counter);
        if (limits[i].limit >= 0 && seen > limits[i].limit)
            return (assessment){limits[i].verdict,
                                sl_text(pass, "%s (%" PRId64 ") > %s (%" PRId64 ")",
                                        limits[i].counter_name, seen, limits[i].limit_name,
                                        limits[i].limit)};
    }

    int64_t streak = sl_json_int(series->result, "consecutiveSuccess");
    if (metric->success_limit && streak >= metric->success_limit)
        return (assessment){SL_VERDICT_SUCCESSFUL};
    if (!metric->count || sl_json_int(series->result, "count") < metric->count)
        return (assessment){series->run->stopping ? SL_VERDICT_SUCCESSFUL : SL_VERDICT_RUNNING};
    if (!metric->success_limit)
        return (assessment){SL_VERDICT_SUCCESSFUL};
    return (assessment){
        metric->failure_limit < 0 ? SL_VERDICT_FAILED : SL_VERDICT_INCONCLUSIVE,
        sl_text(pass, "consecutiveSuccess (%" PRId64 ") < consecutiveSuccessLimit (%" PRId64 ")",
                streak, metric->success_limit)};
}

/* The latest measurement in words: its message, or else its value. */
static const char *last_words(const sl_series *series)
{
    const char *value = sl_json_str(series->last, "value");
    return sl_or(sl_json_str(series->last, "message"),
                 value ? sl_text(series->run->pass, "the value is %s", value) : NULL);
}

static const char *explain(const sl_series *series)
{
    const char *cause = assess(series).cause, *words = last_words(series);
    return sl_text(series->run->pass, "assessed %s%s%s%s%s",
                   sl_verdict_name(sl_verdict_of(series->result)), cause ? " due to " : "",
                   sl_or(cause, ""), words ? ": " : "", sl_or(words, ""));
}

void sl_series_assess(sl_series *series, bool idle)
{
    sl_verdict verdict = series->result && idle ? assess(series).verdict : SL_VERDICT_RUNNING;
    if (verdict == SL_VERDICT_RUNNING)
        return;

    sl_json_set_str(series->result, "phase", sl_verdict_name(verdict));
    bool unheard = series->metric->dry_run && verdict != SL_VERDICT_SUCCESSFUL;
    sl_json_set_str(series->result, "message",
                    unheard ? sl_text(series->run->pass, "Metric %s", explain(series))
                            : sl_json_str(series->last, "message"));
}

/* ---- The run. */

sl_verdict sl_analysis_run_worst(sl_analysis_run *run, const char **ret_why)
{
    sl_verdict worst = SL_VERDICT_SUCCESSFUL;
    SL_EACH (metric, run->spec.metrics) {
        sl_series series = sl_series_in(run, metric, run->status);
        if (metric->dry_run || sl_verdict_of(series.result) <= worst)
            continue;
        worst = sl_verdict_of(series.result);
        *ret_why = sl_text(run->pass, "Metric \"%s\" %s", metric->name, explain(&series));
    }
    return worst;
}

static const char *caveat(const sl_series *series)
{
    const sl_analysis_metric *metric = series->metric;
    if (!sl_json_int(series->result, "count"))
        return "ended without a measurement";
    if (metric->count && metric->failure_limit >= metric->count)
        return sl_text(series->run->pass,
                       "cannot fail: failureLimit (%" PRId64 ") is not below count (%" PRId64 ")",
                       metric->failure_limit, metric->count);
    return NULL;
}

const char *sl_analysis_run_caveats(sl_analysis_run *run)
{
    sl_strings caveats = {0};
    SL_EACH (metric, run->spec.metrics) {
        sl_series series = sl_series_in(run, metric, run->status);
        const char *text = metric->dry_run ? NULL : caveat(&series);
        if (text)
            *SL_PUSH(run->pass->arena, caveats) =
                sl_text(run->pass, "Metric \"%s\" %s", metric->name, text);
    }
    return sl_or(sl_join(run->pass->arena, caveats, "; "), NULL);
}

const char *sl_analysis_run_progress(sl_analysis_run *run)
{
    SL_EACH (metric, run->spec.metrics) {
        sl_series series = sl_series_in(run, metric, run->status);
        const char *message = sl_json_str(series.last, "message");
        if (message && sl_verdict_of(series.result) == SL_VERDICT_RUNNING &&
            sl_verdict_of(series.last) != SL_VERDICT_SUCCESSFUL)
            return sl_text(run->pass, "Metric \"%s\": %s", metric->name, message);
    }
    return NULL;
}

void sl_analysis_run_summarise(sl_analysis_run *run)
{
    json_object_set_new(run->status, "runSummary", json_object());
    json_object_set_new(run->status, "dryRunSummary", json_object());
    SL_EACH (metric, run->spec.metrics) {
        json_t *summary = sl_json_at(run->status, metric->dry_run ? "dryRunSummary" : "runSummary");
        const char *counter =
            sl_verdict_counter(sl_verdict_of(sl_series_in(run, metric, run->status).result));
        sl_json_set_int(summary, "count", sl_json_int(summary, "count") + 1);
        if (counter)
            sl_json_set_int(summary, counter, sl_json_int(summary, counter) + 1);
    }
}
