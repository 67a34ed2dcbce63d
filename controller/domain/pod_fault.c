#include "domain/pod_fault.h"

#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"

/* Kubernetes' defaults for a probe. */
#define PROBE_PERIOD_SECONDS 10
#define PROBE_FAILURES 3

typedef struct container {
    const json_t *spec, *status;
    const char *title; /* "the init container migrate" */
} container;

static sl_pod_fault broken(const char *what, const char *detail)
{
    return (sl_pod_fault){SL_POD_BROKEN, what, detail};
}

/* "exit code 137, OOMKilled" */
static const char *describe_end(sl_pass *pass, const json_t *terminated)
{
    const char *reason = sl_json_str(terminated, "reason");
    bool telling = !sl_one_of(reason, SL_STRINGS("", "Error", "Completed"));
    return sl_sprintf(pass, "exit code %" PRId64 "%s%.64s", sl_json_int(terminated, "exitCode"),
                      telling ? ", " : "", telling ? reason : "");
}

/* The kubelet goes from ErrImagePull to ImagePullBackOff and back. Only since Kubernetes 1.32 does
 * the second repeat the words of the first. */
static sl_pod_fault of_image(sl_pass *pass, container c, const json_t *waiting)
{
    const char *detail = sl_or(sl_json_str(waiting, "message"), "");
    if (sl_equal(sl_json_str(waiting, "reason"), "ImagePullBackOff"))
        detail = sl_after(detail, "ErrImagePull: ");
    const char *image = sl_or(sl_json_str(c.spec, "image"), sl_json_str(c.status, "image"));
    return broken(
        sl_sprintf(pass, "cannot pull the image %.160s (ImagePullBackOff)", sl_or(image, "")),
        detail);
}

static sl_pod_fault of_container(sl_pass *pass, const json_t *pod, container c)
{
    const json_t *waiting = sl_json_at(c.status, "state", "waiting");
    const json_t *ended = sl_json_at(c.status, "state", "terminated");
    const json_t *last = ended ? ended : sl_json_at(c.status, "lastState", "terminated");
    const char *reason = sl_json_str(waiting, "reason");
    bool is_over = sl_equal(sl_json_str(pod, "spec", "restartPolicy"), "Never") ||
                   sl_equal(sl_json_str(pod, "status", "phase"), "Failed");
    if (sl_one_of(reason, SL_STRINGS("ErrImagePull", "ImagePullBackOff")))
        return of_image(pass, c, waiting);
    if (sl_json_bool(c.status, "ready") || (ended && !sl_json_int(ended, "exitCode")))
        return (sl_pod_fault){0};
    if (ended && is_over)
        return broken(
            sl_sprintf(pass, SL_POD_FAILED " in %s (%s)", c.title, describe_end(pass, ended)),
            NULL);

    bool backs_off = sl_equal(reason, "CrashLoopBackOff");
    if (!backs_off && (sl_skip_prefix(reason, "Err") || sl_ends_with(reason, "Error") ||
                       sl_equal(reason, "InvalidImageName")))
        return broken(sl_sprintf(pass, "cannot start %s (%.64s)", c.title, reason),
                      sl_json_str(waiting, "message"));
    /* One restart is no loop. */
    if (!backs_off && !(last && sl_json_int(c.status, "restartCount") + (ended != NULL) > 1))
        return (sl_pod_fault){0};
    return broken(sl_sprintf(pass, SL_POD_CRASHES " in %s (CrashLoopBackOff%s%s)", c.title,
                             last ? ", " : "", last ? describe_end(pass, last) : ""),
                  NULL);
}

static int64_t setting(const json_t *probe, const char *key, int64_t fallback)
{
    return sl_clamp(sl_json_at(probe, key) ? sl_json_int(probe, key) : fallback, 0, 1000000);
}

/* A container that runs and is not ready may only be starting, until its probe has had its tries.
 */
static sl_pod_fault of_probes(sl_pass *pass, container c)
{
    bool starting =
        sl_json_at(c.spec, "startupProbe") && json_is_false(sl_json_at(c.status, "started"));
    const json_t *probe = sl_json_at(c.spec, starting ? "startupProbe" : "readinessProbe");
    int64_t started_ms = sl_json_time(c.status, "state", "running", "startedAt");
    int64_t seconds =
        setting(probe, "initialDelaySeconds", 0) +
        setting(probe, "periodSeconds", PROBE_PERIOD_SECONDS) *
            (starting ? PROBE_FAILURES : setting(probe, "failureThreshold", PROBE_FAILURES));
    if (!probe || !started_ms || sl_json_bool(c.status, "ready") ||
        !sl_wait_until(pass, started_ms + seconds * SL_SECOND))
        return (sl_pod_fault){0};
    return (sl_pod_fault){SL_POD_UNREADY, sl_sprintf(pass, "fails the %s probe of %s",
                                                     starting ? "startup" : "readiness", c.title)};
}

static sl_pod_fault of_containers(sl_pass *pass, const json_t *pod)
{
    static const struct {
        const char *spec, *status, *noun;
    } lists[] = {{"initContainers", "initContainerStatuses", "init container"},
                 {"containers", "containerStatuses", "container"}};
    sl_pod_fault worst = {0};
    for (size_t i = 0; i < SL_COUNT(lists); i++)
        SL_JSON_EACH (status, sl_json_at(pod, "status", lists[i].status)) {
            const char *name = sl_or(sl_json_str(status, "name"), "");
            container c = {sl_json_find(sl_json_at(pod, "spec", lists[i].spec), "name", name),
                           status, sl_sprintf(pass, "the %s %.64s", lists[i].noun, name)};
            sl_pod_fault fault = of_container(pass, pod, c);
            if (!fault.rank)
                fault = of_probes(pass, c);
            if (fault.rank > worst.rank)
                worst = fault;
        }
    return worst;
}

/* The scheduler goes on to say why no other pod can be evicted, which nobody has asked. */
static sl_pod_fault of_scheduler(sl_pass *pass, const json_t *condition)
{
    const char *words = sl_or(sl_json_str(condition, "message"), "");
    const char *rest = strstr(words, " preemption: ");
    return (sl_pod_fault){SL_POD_UNSCHEDULABLE, "cannot be scheduled",
                          rest ? sl_arena_strndup(pass->arena, words, (size_t)(rest - words))
                               : words};
}

static sl_pod_fault examine(sl_pass *pass, const json_t *pod)
{
    const char *phase = sl_json_str(pod, "status", "phase");
    const json_t *unscheduled = sl_condition_that_is(pod, "PodScheduled", "False");
    sl_pod_fault fault = of_containers(pass, pod);
    if (sl_equal(phase, "Failed") && (!fault.rank || sl_json_str(pod, "status", "reason")))
        return broken(sl_sprintf(pass, "has ended (%.64s)",
                                 sl_or(sl_json_str(pod, "status", "reason"), "Failed")),
                      sl_json_str(pod, "status", "message"));
    if (fault.rank)
        return fault;
    if (unscheduled)
        return of_scheduler(pass, unscheduled);
    if (sl_equal(phase, "Pending"))
        return (sl_pod_fault){SL_POD_STARTING, "cannot start"};
    SL_JSON_EACH (gate, sl_json_at(pod, "spec", "readinessGates")) {
        const char *type = sl_json_str(gate, "conditionType");
        if (type && sl_condition_that_is(pod, "ContainersReady", "True") &&
            !sl_condition_that_is(pod, type, "True"))
            return (sl_pod_fault){SL_POD_UNREADY,
                                  sl_sprintf(pass, "waits for the readiness gate %.128s", type)};
    }
    return (sl_pod_fault){0};
}

sl_pod_fault sl_pod_fault_of(sl_pass *pass, const json_t *pod)
{
    if (sl_being_deleted(pod) || sl_condition_that_is(pod, "Ready", "True"))
        return (sl_pod_fault){0};
    sl_pod_fault fault = examine(pass, pod);
    fault.since_ms =
        SL_MAX(sl_created_ms(pod), sl_json_time(sl_condition(pod, "Ready"), "lastTransitionTime"));
    return fault;
}
