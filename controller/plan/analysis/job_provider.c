/* Measurements by a Kubernetes Job: Complete is Successful, and Failed is Failed. */
#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "domain/pod_cause.h"
#include "plan/analysis/run.h"

#define METRIC_ANNOTATION "analysisrun.argoproj.io/metric-name"
/* A Job's name becomes a label of its pods. */
#define MAX_NAME_LENGTH 63
#define POD_CHECK_MS (3 * SL_SECOND)

/* UID.METRIC.NUMBER, with a digest for a metric whose own name would not do. */
static const char *next_name(const analysis_series *series)
{
    sl_pass *pass = series->run->pass;
    const char *metric = series->metric->name;
    const char *name = sl_sprintf(pass, "%s.%s.%" PRId64, pass->self->uid, metric, series->number);
    if (strlen(name) <= MAX_NAME_LENGTH && sl_is_valid_name(metric) && !strchr(metric, '.'))
        return name;
    return sl_sprintf(pass, "%s.%.12s.%" PRId64, pass->self->uid,
                      sl_sha256(metric, strlen(metric)).hex, series->number);
}

static analysis_measuring report(analysis_reading *ret, sl_analysis_phase verdict,
                                 const char *message)
{
    ret->verdict = verdict;
    ret->message = message;
    return ANALYSIS_MEASURING_READ;
}

/* ---- Beginning. */

static json_t *new_job(const analysis_series *series, const json_t *config, const char *name)
{
    sl_pass *pass = series->run->pass;
    const sl_object *self = pass->self;
    json_t *job = sl_pack(pass, "{s:s, s:s, s:{s:s, s:s, s:o*, s:o*}, s:o}", "apiVersion",
                          sl_kind_analysis_job.api_version, "kind", sl_kind_analysis_job.name,
                          "metadata", "name", name, "namespace", self->ref.namespace, "labels",
                          json_deep_copy(sl_json_at(config, "metadata", "labels")), "annotations",
                          json_deep_copy(sl_json_at(config, "metadata", "annotations")), "spec",
                          json_deep_copy(sl_json_at(config, "spec")));
    sl_set_controller(job, self->json);
    sl_json_set_str(sl_json_ensure(job, "metadata", "labels"), SL_ANALYSIS_UID_LABEL, self->uid);
    sl_json_set_str(sl_json_ensure(job, "spec", "template", "metadata", "labels"),
                    SL_ANALYSIS_UID_LABEL, self->uid);

    json_t *annotations = sl_json_ensure(job, "metadata", "annotations");
    sl_json_set_str(annotations, "analysisrun.argoproj.io/name", self->ref.name);
    sl_json_set_str(annotations, "analysisrun.argoproj.io/namespace", self->ref.namespace);
    sl_json_set_str(annotations, METRIC_ANNOTATION, series->metric->name);
    return job;
}

/* It is a call and not a write, so that a refusal is the measurement's Error, and is redacted. */
static analysis_measuring begin(const analysis_series *series, analysis_reading *ret)
{
    sl_pass *pass = series->run->pass;
    json_t *filled = NULL;
    sl_error why;
    int r = analysis_series_fill(series, &filled, &why);
    if (r < 0)
        return analysis_secret_error_lasts(r)
                   ? report(ret, SL_ANALYSIS_ERROR, sl_arena_strdup(pass->arena, why.text))
                   : ANALYSIS_MEASURING_WAIT;

    const char *name = next_name(series);
    json_t *job = new_job(series, sl_analysis_provider_config(series->metric, filled), name);
    const sl_reply *reply = sl_call_cluster(
        pass, name,
        (sl_request){SL_CREATE, sl_ref_in_namespace(pass, &sl_kind_analysis_job, name),
                     .body = job});
    if (!reply) {
        series->run->calling = true;
        return ANALYSIS_MEASURING_WAIT;
    }
    if (reply->code < 0 && reply->code != -EEXIST)
        return report(ret, SL_ANALYSIS_ERROR,
                      sl_sprintf(pass, "cannot create Job %s: %s", name, reply->error));

    ret->started_ms = reply->started_ms;
    ret->metadata =
        sl_pack(pass, "{s:s, s:s}", "job-name", name, "job-namespace", pass->self->ref.namespace);
    return report(ret, SL_ANALYSIS_RUNNING, NULL);
}

/* ---- Following. */

static const char *pull_error(sl_pass *pass, const json_t *pod, const char *statuses)
{
    SL_JSON_EACH (container, sl_json_at(pod, "status", statuses)) {
        const json_t *waiting = sl_json_at(container, "state", "waiting");
        const char *reason = sl_json_str(waiting, "reason");
        if (sl_one_of(reason, SL_STRINGS("ErrImagePull", "ImagePullBackOff", "InvalidImageName")))
            return sl_sprintf(pass, "container %s of pod %s cannot start: %s: %s",
                              sl_or(sl_json_str(container, "name"), ""), sl_name(pod), reason,
                              sl_or(sl_json_str(waiting, "message"), "no message"));
    }
    return NULL;
}

/* A Job whose image cannot be pulled neither completes nor fails, and only its pods say so. */
static const char *why_stuck(sl_pass *pass, const json_t *job)
{
    if (!sl_json_int(job, "status", "active") || sl_json_int(job, "status", "ready"))
        return NULL;
    const char *selector =
        sl_arena_own(pass->arena, sl_selector_text(sl_json_at(job, "spec", "selector")));
    sl_request list = {SL_GET, sl_ref_in_namespace(pass, &sl_kind_pod, NULL),
                       .query = sl_pack(pass, "{s:s}", "labelSelector", selector)};
    const sl_reply *reply = sl_lookup_cluster(pass, list, POD_CHECK_MS);

    SL_JSON_EACH (pod, sl_json_at(reply ? reply->body : NULL, "items")) {
        const char *error = sl_or(pull_error(pass, pod, "initContainerStatuses"),
                                  pull_error(pass, pod, "containerStatuses"));
        if (error)
            return error;
    }
    return NULL;
}

/* The cache can lag behind a Job that was just made, so only the server can say that it is gone. */
static analysis_measuring confirm_loss(sl_pass *pass, sl_ref ref, analysis_reading *ret)
{
    const sl_reply *reply = sl_lookup_cluster(pass, (sl_request){SL_GET, ref}, POD_CHECK_MS);
    if (reply &&
        (reply->code == -ENOENT || (reply->body && !sl_label(reply->body, SL_ANALYSIS_UID_LABEL))))
        return report(ret, SL_ANALYSIS_ERROR,
                      sl_sprintf(pass, "Job %s was deleted before its outcome was seen", ref.name));
    return ANALYSIS_MEASURING_WAIT;
}

static analysis_measuring follow(const analysis_series *series, analysis_reading *ret)
{
    sl_pass *pass = series->run->pass;
    const char *name = sl_or(sl_json_str(series->last, "metadata", "job-name"), next_name(series));
    sl_ref ref = sl_ref_in_namespace(pass, &sl_kind_analysis_job, name);
    const char *problem = sl_unwatchable(pass, ref);
    const sl_object *found = problem ? NULL : sl_get(pass, ref);
    const json_t *job = found ? found->json : NULL;

    const json_t *failure = sl_condition_that_is(job, "Failed", "True");
    const char *stored = sl_json_str(series->last, "message"), *cause = NULL;
    if (failure && !sl_failed_job_cause(pass, NULL, job, stored, &cause))
        return ANALYSIS_MEASURING_WAIT;
    if (failure)
        return report(ret, SL_ANALYSIS_FAILED,
                      sl_sprintf(pass, "Job %s failed: %s", name,
                                 sl_or(sl_with_cause(pass, sl_json_str(failure, "message"), cause),
                                       "it gives no reason")));
    if (sl_condition_that_is(job, "Complete", "True"))
        return report(ret, SL_ANALYSIS_SUCCESSFUL, NULL);
    if (series->run->stopping)
        return report(ret, SL_ANALYSIS_INCONCLUSIVE, ANALYSIS_TERMINATED);
    if (problem)
        return report(ret, SL_ANALYSIS_RUNNING, sl_sprintf(pass, "cannot watch Jobs: %s", problem));
    if (!job)
        return confirm_loss(pass, ref, ret);
    const char *stuck = why_stuck(pass, job);
    return stuck ? report(ret, SL_ANALYSIS_INCONCLUSIVE, stuck)
                 : report(ret, SL_ANALYSIS_RUNNING, sl_workload_cause(pass, NULL, job, 0, stored));
}

static analysis_measuring measure(const analysis_series *series, analysis_reading *ret)
{
    if (series->open)
        return follow(series, ret);
    return analysis_series_due(series) ? begin(series, ret) : ANALYSIS_MEASURING_IDLE;
}

/* ---- Deleting. */

/* A Job stays for its logs as long as its measurement does, unless that was terminated. */
static bool is_needed(const analysis_series *stored, const char *name)
{
    SL_JSON_EACH (measurement, sl_json_at(stored->result, "measurements"))
        if (sl_equal(sl_json_str(measurement, "metadata", "job-name"), name))
            return !sl_equal(sl_json_str(measurement, "message"), ANALYSIS_TERMINATED);
    bool ended = sl_analysis_phase_of(sl_json_at(stored->run->pass->self->json, "status")) !=
                 SL_ANALYSIS_RUNNING;
    return !ended && sl_equal(name, next_name(stored));
}

static void tidy(const analysis_series *stored)
{
    sl_pass *pass = stored->run->pass;
    if (sl_unwatchable(pass, sl_ref_in_namespace(pass, &sl_kind_analysis_job, NULL)))
        return;
    sl_objects jobs = sl_owned(pass, pass->self, &sl_kind_analysis_job);
    SL_EACH (job, jobs)
        if (sl_equal(sl_annotation(job->json, METRIC_ANNOTATION), stored->metric->name) &&
            !sl_being_deleted(job->json) && !is_needed(stored, job->ref.name)) {
            sl_begin_independent_writes(pass);
            sl_delete(pass, job);
        }
}

const analysis_provider analysis_job_provider = {measure, tidy};
