#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "lang/template.h"
#include "model/secret.h"
#include "plan/analysis/run.h"

#define ERROR_RETRY_MS (10 * SL_SECOND)
#define MAX_TEXT_BYTES SL_KIB
/* For all of a run's measurements: half of what etcd takes in one object. */
#define MAX_HISTORY_BYTES (768 * SL_KIB)

sl_track sl_track_in(sl_run *run, const sl_analysis_metric *metric, const json_t *status)
{
    json_t *result = sl_json_find(sl_json_at(status, "metricResults"), "name", metric->name);
    json_t *measurements = sl_json_at(result, "measurements");
    json_t *last = json_array_get(measurements, json_array_size(measurements) - 1);
    return (sl_track){run,
                      metric,
                      result,
                      last,
                      .open = last && sl_verdict_of(last) == SL_VERDICT_RUNNING,
                      .number = sl_json_int(result, "count") + sl_json_int(result, "error") + 1};
}

json_t *sl_track_notes(const sl_track *track)
{
    return sl_json_ensure(track->run->pass->memo, "metrics", track->metric->name);
}

bool sl_track_due(const sl_track *track)
{
    const sl_run *run = track->run;
    if (run->stopping)
        return false;
    if (!track->last)
        return sl_reached(run->pass, sl_time_parse(sl_json_str(run->status, "startedAt")) +
                                         track->metric->initial_delay_ms);

    int64_t wait_ms = track->metric->interval_ms;
    if (sl_verdict_of(track->last) == SL_VERDICT_ERROR) {
        int64_t backoff_ms = sl_json_int(sl_track_notes(track), "backoff");
        wait_ms = backoff_ms ? SL_MIN(backoff_ms, ERROR_RETRY_MS) : ERROR_RETRY_MS;
    }
    return sl_reached(run->pass, sl_time_parse(sl_json_str(track->last, "finishedAt")) + wait_ms);
}

/* ---- Arguments. */

bool sl_secret_fault_lasts(int code)
{
    return code == -ENOENT || code == -EINVAL || code == -EACCES || code == -E2BIG;
}

int sl_run_args(sl_run *run, json_t **ret, sl_error *err)
{
    json_t *args = sl_keep(run->pass, json_copy(run->spec.args));
    json_array_clear(run->secrets);
    int code = 0;
    SL_EACH (arg, run->spec.secret_args) {
        const char *value = "";
        sl_error why;
        int r = sl_secret_read(run->pass, arg->name, arg->key, run->secrets, &value, &why);
        if (r < 0 && !sl_secret_fault_lasts(code))
            code = sl_error_set(err, r, "%s: %s", arg->tag, why.text);
        json_object_set_new(args, arg->tag, json_string(value));
    }
    *ret = args;
    return code;
}

int sl_track_fill(const sl_track *track, json_t **ret, sl_error *err)
{
    json_t *args = NULL, *filled = NULL;
    int r = sl_run_args(track->run, &args, err);
    if (r >= 0)
        r = sl_template_render_json(track->metric->written, args, (sl_template_options){0}, &filled,
                                    err);
    *ret = sl_keep(track->run->pass, filled);
    return r;
}

/* ---- Recording. */

static json_t *append(json_t *holder, const char *key, json_t *item)
{
    if (!json_is_array(json_object_get(holder, key)))
        json_object_set_new(holder, key, json_array());
    json_array_append_new(json_object_get(holder, key), item);
    return item;
}

static void set_text(const sl_run *run, json_t *measurement, const char *key, const char *text)
{
    sl_arena *arena = run->pass->arena;
    text = sl_redact(arena, sl_or(text, ""), run->secrets);
    sl_json_set_str(measurement, key, sl_arena_own(arena, sl_clip(text, MAX_TEXT_BYTES)));
}

static void count(json_t *result, const char *counter, bool counts)
{
    sl_json_set_int(result, counter, counts ? sl_json_int(result, counter) + 1 : 0);
}

static void tally(json_t *result, sl_verdict verdict)
{
    count(result, sl_verdict_counter(verdict), true);
    if (verdict != SL_VERDICT_ERROR)
        count(result, "count", true);
    count(result, "consecutiveError", verdict == SL_VERDICT_ERROR);
    count(result, "consecutiveSuccess", verdict == SL_VERDICT_SUCCESSFUL);
}

static void trim(const sl_track *track)
{
    json_t *measurements = sl_json_at(track->result, "measurements");
    size_t room = MAX_HISTORY_BYTES / track->run->spec.metrics.count;
    while (json_array_size(measurements) > 1 &&
           (json_array_size(measurements) > (size_t)track->metric->keep ||
            json_dumpb(measurements, NULL, 0, JSON_COMPACT) > room))
        json_array_remove(measurements, 0);
}

void sl_track_record(sl_track *track, const sl_reading *reading)
{
    sl_run *run = track->run;
    int64_t now_ms = run->pass->now_ms;
    if (!track->result) {
        track->result =
            append(run->status, "metricResults",
                   json_pack("{s:s, s:s}", "name", track->metric->name, "phase", "Running"));
        sl_json_set_bool(track->result, "dryRun", track->metric->dry_run);
    }
    if (!track->open) {
        track->last = append(track->result, "measurements", json_object());
        sl_json_set_time(track->last, "startedAt",
                         reading->started_ms ? reading->started_ms : now_ms);
    }

    bool done = reading->verdict != SL_VERDICT_RUNNING;
    sl_json_set_str(track->last, "phase", sl_verdict_name(reading->verdict));
    set_text(run, track->last, "message", reading->message);
    set_text(run, track->last, "value", reading->value);
    sl_json_set_time(track->last, "resumeAt", done ? 0 : reading->resume_ms);
    sl_json_set_time(track->last, "finishedAt", done ? now_ms : 0);
    if (reading->metadata)
        sl_json_set(track->last, "metadata", reading->metadata);
    if (reading->result_metadata)
        sl_json_set(track->result, "metadata", reading->result_metadata);

    if (done)
        tally(track->result, reading->verdict);
    trim(track);
    *track = sl_track_in(run, track->metric, run->status);
}
