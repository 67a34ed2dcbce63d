/* Measurements by a metric plugin: Run, then Resume for as long as it answers RUNNING. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "plan/analysis/run.h"

/* A Resume or Terminate that fails is repeated, so that a plugin's restart does not lose a long
 * measurement. */
#define MAX_ATTEMPTS 4

static const char *dump(sl_pass *pass, const json_t *value)
{
    return value ? sl_arena_own(pass->arena, sl_json_dump(value)) : "";
}

static json_t *new_request(const sl_track *track, const json_t *filled)
{
    sl_pass *pass = track->run->pass;
    const sl_object *self = pass->self;
    const sl_analysis_metric *metric = track->metric;
    return sl_pack(pass, "{s:{s:s, s:s, s:s, s:s, s:s}, s:s, s:s, s:s, s:s}", "resource", "kind",
                   self->ref.kind->name, "namespace", self->ref.namespace, "name", self->ref.name,
                   "uid", self->uid, "json", self->text, "plugin_name", metric->plugin,
                   "metric_name", metric->name, "config_json",
                   dump(pass, sl_analysis_provider_config(metric, filled)), "metric_json",
                   dump(pass, filled));
}

/* `turn` tells apart the calls of one method for one measurement. */
static const sl_reply *ask(const sl_track *track, const char *method, int64_t turn, json_t *request)
{
    sl_pass *pass = track->run->pass;
    const char *id =
        sl_text(pass, "%s %s %" PRId64, method,
                sl_or(sl_json_str(request, "measurement_id"), track->metric->name), turn);
    return sl_call_plugin(pass, id,
                          (sl_plugin_call){track->metric->plugin,
                                           sl_text(pass, "MetricPlugin/%s", method), request,
                                           track->run->secrets});
}

static const char *describe_failure(const sl_track *track, const sl_reply *reply)
{
    sl_pass *pass = track->run->pass;
    const char *plugin = track->metric->plugin;
    if (reply->code == -ENOENT)
        return sl_text(pass,
                       "no metric plugin is named \"%s\": add one, with its name and location, to "
                       "metricProviderPlugins in ConfigMap %s/%s",
                       plugin, pass->settings->home_namespace, pass->settings->config_map);
    return sl_text(pass, "plugin %s: %s", plugin, reply->error);
}

typedef enum outcome {
    PENDING,
    ANSWERED,
    UNANSWERED, /* the reading is an Error that says why */
} outcome;

static outcome call(const sl_track *track, const char *method, int64_t turn, sl_reading *ret)
{
    sl_pass *pass = track->run->pass;
    json_t *filled = NULL;
    sl_error why;
    int r = sl_track_fill(track, &filled, &why);
    if (r < 0) {
        *ret = (sl_reading){SL_VERDICT_ERROR, sl_arena_strdup(pass->arena, why.text)};
        return sl_secret_fault_lasts(r) ? UNANSWERED : PENDING;
    }

    json_t *request = new_request(track, filled);
    sl_json_set_str(
        request, "measurement_id",
        sl_text(pass, "%s.%s.%" PRId64, pass->self->uid, track->metric->name, track->number));
    if (track->open) {
        sl_json_set(request, "metadata", sl_json_at(track->last, "metadata"));
        sl_json_set_str(request, "measurement_json", dump(pass, track->last));
    } else {
        sl_json_set_int(sl_track_notes(track), "Run", track->number);
    }
    const sl_reply *reply = ask(track, method, turn, request);
    if (!reply) {
        track->run->calling = true;
        return PENDING;
    }

    sl_json_set_int(sl_track_notes(track), "backoff", reply->backoff_ms);
    if (reply->code < 0)
        *ret = (sl_reading){SL_VERDICT_ERROR, describe_failure(track, reply)};
    else if (sl_equal(method, "Terminate") && !json_object_size(reply->body))
        *ret = (sl_reading){SL_VERDICT_SUCCESSFUL};
    else
        *ret = sl_judge(track, filled, reply->body);
    ret->started_ms = reply->started_ms;
    return reply->code < 0 ? UNANSWERED : ANSWERED;
}

/* A Run in flight is heard out even when the run stops: it may have begun something that will have
 * to be terminated. */
static sl_measuring begin(const sl_track *track, sl_reading *ret)
{
    bool in_flight = sl_json_int(sl_track_notes(track), "Run") == track->number;
    if (!in_flight && !sl_track_due(track))
        return SL_MEASURING_IDLE;
    return call(track, "Run", 0, ret) == PENDING ? SL_MEASURING_WAIT : SL_MEASURING_READ;
}

/* When a method is next to be called for this measurement, and how often it has failed. If a
 * restart loses that, the plugin is only called sooner. */
static json_t *schedule_of(const sl_track *track, const char *method)
{
    json_t *schedule = sl_json_ensure(sl_track_notes(track), method);
    if (sl_json_int(schedule, "number") != track->number)
        json_object_clear(schedule);
    sl_json_set_int(schedule, "number", track->number);
    return schedule;
}

static sl_measuring call_again_at(const sl_track *track, json_t *schedule, int64_t due_ms)
{
    sl_json_set_int(schedule, "due", due_ms);
    sl_wake_at(track->run->pass, due_ms);
    return SL_MEASURING_WAIT;
}

/* READ once the attempts are used up, for the caller's Error to be recorded. */
static sl_measuring retry(const sl_track *track, json_t *schedule)
{
    int64_t failures = sl_json_int(schedule, "failures") + 1;
    if (failures >= MAX_ATTEMPTS)
        return SL_MEASURING_READ;
    sl_json_set_int(schedule, "failures", failures);
    int64_t longest_ms = SL_MAX(sl_json_int(sl_track_notes(track), "backoff"), 1);
    return call_again_at(track, schedule,
                         track->run->pass->now_ms +
                             sl_backoff_ms(failures, SL_MIN(SL_SECOND, longest_ms), longest_ms));
}

static bool adds_nothing(const sl_track *track, const sl_reading *reading)
{
    return reading->verdict == SL_VERDICT_RUNNING &&
           sl_equal(reading->message, sl_json_str(track->last, "message")) &&
           sl_equal(reading->value, sl_json_str(track->last, "value")) &&
           (!reading->metadata ||
            sl_json_equal(reading->metadata, sl_json_at(track->last, "metadata"))) &&
           (!reading->result_metadata ||
            sl_json_equal(reading->result_metadata, sl_json_at(track->result, "metadata")));
}

static sl_measuring resume(const sl_track *track, sl_reading *ret)
{
    json_t *schedule = schedule_of(track, "Resume");
    int64_t due_ms =
        SL_MAX(sl_json_int(schedule, "due"), sl_time_parse(sl_json_str(track->last, "resumeAt")));
    outcome got =
        sl_reached(track->run->pass, due_ms) ? call(track, "Resume", due_ms, ret) : PENDING;
    if (got == PENDING)
        return SL_MEASURING_WAIT;
    if (got == UNANSWERED)
        return retry(track, schedule);

    json_object_del(schedule, "failures");
    ret->resume_ms = SL_MAX(ret->resume_ms, due_ms + 1);
    /* Polling a slow measurement costs no writes. */
    return adds_nothing(track, ret) ? call_again_at(track, schedule, ret->resume_ms)
                                    : SL_MEASURING_READ;
}

static sl_measuring terminate(const sl_track *track, sl_reading *ret)
{
    sl_pass *pass = track->run->pass;
    json_t *schedule = schedule_of(track, "Terminate");
    int64_t due_ms = sl_json_int(schedule, "due");
    if (!sl_reached(pass, due_ms) || call(track, "Terminate", due_ms, ret) == PENDING)
        return SL_MEASURING_WAIT;

    if (ret->verdict == SL_VERDICT_RUNNING || ret->verdict == SL_VERDICT_ERROR) {
        ret->verdict = SL_VERDICT_ERROR;
        ret->message = sl_text(pass, "could not terminate the measurement: %s",
                               sl_or(ret->message, "it is still running"));
        return retry(track, schedule);
    }
    if (ret->verdict != SL_VERDICT_FAILED)
        ret->message = SL_TERMINATED;
    return SL_MEASURING_READ;
}

static sl_measuring measure(const sl_track *track, sl_reading *ret)
{
    if (!track->open)
        return begin(track, ret);
    return track->run->stopping ? terminate(track, ret) : resume(track, ret);
}

/* Once each time that measurements were dropped, by the process that took them. A call that is
 * missed or fails is made up for by the next. */
static void tidy(const sl_track *stored)
{
    json_t *notes = sl_track_notes(stored);
    int64_t kept = (int64_t)json_array_size(sl_json_at(stored->result, "measurements"));
    int64_t dropped = stored->number - !stored->open - kept;
    json_t *filled = NULL;
    if (dropped <= sl_json_int(notes, "collected") || !sl_json_at(notes, "Run") ||
        sl_track_fill(stored, &filled, NULL) < 0)
        return;

    json_t *request = new_request(stored, filled);
    sl_json_set_int(request, "keep", kept);
    if (ask(stored, "GarbageCollect", dropped, request))
        sl_json_set_int(notes, "collected", dropped);
}

const sl_provider sl_plugin_provider = {measure, tidy};
