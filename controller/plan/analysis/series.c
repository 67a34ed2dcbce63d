#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "domain/secret.h"
#include "lang/template.h"
#include "plan/analysis/run.h"

#define ERROR_RETRY_MS (10 * SL_SECOND)
#define MAX_TEXT_BYTES SL_KIB
/* For all of a run's measurements: half of what etcd takes in one object. */
#define MAX_HISTORY_BYTES (768 * SL_KIB)

/* Anyone may have written the status, and Argo's CRD stores a counter in 32 bits. One that is
 * out of range starts again, since a counter that stood still would number two measurements alike.
 */
static int64_t counter_at(const json_t *result, const char *key)
{
    int64_t counter = sl_json_int(result, key);
    return counter >= 0 && counter < INT32_MAX ? counter : 0;
}

static analysis_tally tally_read(const json_t *result)
{
    return (analysis_tally){
        .count = counter_at(result, "count"),
        .successful = counter_at(result, "successful"),
        .inconclusive = counter_at(result, "inconclusive"),
        .failed = counter_at(result, "failed"),
        .errors = counter_at(result, "error"),
        .consecutive_successes = counter_at(result, "consecutiveSuccess"),
        .consecutive_errors = counter_at(result, "consecutiveError"),
    };
}

static void tally_write(json_t *result, const analysis_tally *tally)
{
    sl_json_set_int(result, "count", tally->count);
    sl_json_set_int(result, "successful", tally->successful);
    sl_json_set_int(result, "inconclusive", tally->inconclusive);
    sl_json_set_int(result, "failed", tally->failed);
    sl_json_set_int(result, "error", tally->errors);
    sl_json_set_int(result, "consecutiveSuccess", tally->consecutive_successes);
    sl_json_set_int(result, "consecutiveError", tally->consecutive_errors);
}

analysis_series analysis_series_in(analysis_run *run, const sl_analysis_metric *metric,
                                   const json_t *status)
{
    json_t *result = sl_json_find(sl_json_at(status, "metricResults"), "name", metric->name);
    json_t *measurements = sl_json_at(result, "measurements");
    json_t *last = json_array_get(measurements, json_array_size(measurements) - 1);
    analysis_series series = {run, metric, result, json_is_object(last) ? last : NULL,
                              .tally = tally_read(result)};
    series.open = series.last && sl_analysis_phase_of(last) == SL_ANALYSIS_RUNNING;
    series.number = series.tally.count + series.tally.errors + 1;
    return series;
}

SL_MEMO_SLOT(notes_by_metric, sl_map, sl_memo_map_done)

analysis_notes *analysis_series_notes(const analysis_series *series)
{
    return sl_memo_map_get(notes_by_metric(series->run->pass), series->metric->name,
                           sizeof(analysis_notes));
}

bool analysis_series_due(const analysis_series *series)
{
    const analysis_run *run = series->run;
    if (run->stopping)
        return false;
    if (!series->last)
        return sl_wait_until(run->pass, sl_json_time(run->status, "startedAt") +
                                            series->metric->initial_delay_ms);

    int64_t wait_ms = series->metric->interval_ms;
    if (sl_analysis_phase_of(series->last) == SL_ANALYSIS_ERROR) {
        int64_t backoff_ms = analysis_series_notes(series)->backoff_ms;
        wait_ms = backoff_ms ? SL_MIN(backoff_ms, ERROR_RETRY_MS) : ERROR_RETRY_MS;
    }
    return sl_wait_until(run->pass, sl_json_time(series->last, "finishedAt") + wait_ms);
}

/* ---- Arguments. */

bool analysis_secret_error_lasts(int code)
{
    return code == -ENOENT || code == -EINVAL || code == -EACCES || code == -E2BIG;
}

int analysis_run_args(analysis_run *run, json_t **ret, sl_error *err)
{
    json_t *args = sl_keep(run->pass, json_copy(run->spec.args));
    json_array_clear(run->secrets);
    int code = 0;
    SL_EACH (arg, run->spec.secret_args) {
        const char *value = "";
        sl_error why;
        int r = sl_secret_read(run->pass, arg->name, arg->key, run->secrets, &value, &why);
        if (r < 0 && !analysis_secret_error_lasts(code))
            code = sl_error_set(err, r, "%s: %s", arg->tag, why.text);
        json_object_set_new(args, arg->tag, json_string(value));
    }
    *ret = args;
    return code;
}

int analysis_series_fill(const analysis_series *series, json_t **ret, sl_error *err)
{
    json_t *args = NULL, *filled = NULL;
    int r = analysis_run_args(series->run, &args, err);
    if (r >= 0)
        r = sl_template_render_json(series->metric->written, args, (sl_template_options){0},
                                    &filled, err);
    *ret = sl_keep(series->run->pass, filled);
    return r;
}

/* ---- Recording. */

static json_t *append(json_t *holder, const char *key, json_t *item)
{
    json_array_append_new(sl_json_ensure_array(holder, key), item);
    return item;
}

static void set_text(const analysis_run *run, json_t *measurement, const char *key,
                     const char *text)
{
    sl_arena *arena = run->pass->arena;
    text = sl_redact_message(arena, sl_or(text, ""), run->secrets);
    sl_json_set_str(measurement, key, sl_arena_own(arena, sl_clip(text, MAX_TEXT_BYTES)));
}

static void count(analysis_series *series, sl_analysis_phase verdict)
{
    analysis_tally *tally = &series->tally;
    bool erred = verdict == SL_ANALYSIS_ERROR, passed = verdict == SL_ANALYSIS_SUCCESSFUL;
    tally->count += !erred;
    tally->successful += passed;
    tally->inconclusive += verdict == SL_ANALYSIS_INCONCLUSIVE;
    tally->failed += verdict == SL_ANALYSIS_FAILED;
    tally->errors += erred;
    tally->consecutive_successes = passed ? tally->consecutive_successes + 1 : 0;
    tally->consecutive_errors = erred ? tally->consecutive_errors + 1 : 0;
    tally_write(series->result, tally);
}

static void trim(const analysis_series *series)
{
    json_t *measurements = sl_json_at(series->result, "measurements");
    size_t room = MAX_HISTORY_BYTES / series->run->spec.metrics.count;
    while (json_array_size(measurements) > 1 &&
           (json_array_size(measurements) > (size_t)series->metric->keep ||
            json_dumpb(measurements, NULL, 0, JSON_COMPACT) > room))
        json_array_remove(measurements, 0);
}

void analysis_series_record(analysis_series *series, const analysis_reading *reading)
{
    analysis_run *run = series->run;
    int64_t now_ms = run->pass->now_ms;
    if (!series->result) {
        series->result =
            append(run->status, "metricResults",
                   json_pack("{s:s, s:s}", "name", series->metric->name, "phase", "Running"));
        sl_json_set_bool(series->result, "dryRun", series->metric->dry_run);
    }
    if (!series->open) {
        series->last = append(series->result, "measurements", json_object());
        sl_json_set_time(series->last, "startedAt",
                         reading->started_ms ? reading->started_ms : now_ms);
    }

    bool done = reading->verdict != SL_ANALYSIS_RUNNING;
    sl_json_set_str(series->last, "phase", sl_analysis_phase_name(reading->verdict));
    set_text(run, series->last, "message", reading->message);
    set_text(run, series->last, "value", reading->value);
    sl_json_set_time(series->last, "resumeAt", done ? 0 : reading->resume_ms);
    int64_t finished_ms = reading->finished_ms ? reading->finished_ms : now_ms;
    sl_json_set_time(series->last, "finishedAt", done ? finished_ms : 0);
    if (reading->metadata)
        sl_json_set(series->last, "metadata", reading->metadata);
    if (reading->result_metadata)
        sl_json_set(series->result, "metadata", reading->result_metadata);

    if (done)
        count(series, reading->verdict);
    trim(series);
    *series = analysis_series_in(run, series->metric, run->status);
    series->fatal = reading->fatal;
}

void analysis_series_drop_rate_limited(analysis_series *series)
{
    if (!series->open || !sl_json_at(series->last, "metadata", SL_RATE_LIMITED_METADATA))
        return;
    json_t *measurements = sl_json_at(series->result, "measurements");
    json_array_remove(measurements, json_array_size(measurements) - 1);
    if (json_array_size(measurements) == 0)
        json_object_del(series->result, "measurements");
    analysis_series_notes(series)->last_run = 0;
    *series = analysis_series_in(series->run, series->metric, series->run->status);
}
