#include "domain/pod_cause.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "api/meta.h"
#include "base/encode.h"
#include "base/text.h"
#include "domain/pod_fault.h"

#define STILL_MS (10 * SL_SECOND)  /* for which a workload stands still before it is looked at */
#define FAILURE_MS (2 * SL_SECOND) /* for which a Job's failure waits for its cause */
#define NEWS_MS (2 * SL_MINUTE)    /* after which the lookups slow down */
#define EARLY_AGE_MS (5 * SL_SECOND)
#define LATE_AGE_MS (30 * SL_SECOND)
#define FORGET_MS SL_HOUR
#define PAGE "50"
#define MAX_DETAIL_BYTES 240
/* A longer name is cut to this in the names of its pods. */
#define MAX_PREFIX_BYTES 57

#define THE_POD "the pod "
#define NO_POD "no pod can be created in the namespace "
#define SINCE " (since "

/* ---- The words. */

/* The cause in a message, or NULL. */
static const char *cause_in(sl_arena *arena, const char *message)
{
    const char *start = message ? strstr(message, NO_POD) : NULL;
    if (!start && message)
        start = strstr(message, THE_POD);
    const char *since = start ? strstr(start, SINCE) : NULL;
    const char *end = since ? strchr(since, ')') : NULL;
    return end ? sl_arena_strndup(arena, start, (size_t)(end + 1 - start)) : NULL;
}

/* Whether `text` goes on as `start` does, but for their numbers. */
static bool begins_alike(const char *text, const char *start)
{
    for (;; text++, start++) {
        text += strspn(text, SL_DIGITS);
        start += strspn(start, SL_DIGITS);
        if (!*start || *text != *start)
            return !*start;
    }
}

static const char *phrase(sl_pass *pass, const char *head, const char *detail, int64_t since_ms,
                          const char *stored)
{
    const char *before = cause_in(pass->arena, stored), *rest = sl_skip_prefix(before, head);
    const char *tail = "";
    if (!sl_empty(detail)) {
        char *words = sl_arena_own(pass->arena, sl_abridge(detail, MAX_DETAIL_BYTES));
        tail = sl_sprintf(pass, ": %.*s", (int)strlen(words) - sl_ends_with(words, "."), words);
    }
    if (rest && begins_alike(rest, tail))
        return before;
    return sl_sprintf(pass, "%s%s" SINCE "%s)", head, tail,
                      sl_time_format(since_ms - since_ms % SL_SECOND).text);
}

/* Each refusal names another pod, which never came to be. */
static const char *no_pod(sl_pass *pass, const json_t *workload, const char *words,
                          int64_t since_ms, const char *stored)
{
    const char *reason = sl_or(sl_after(words, "is forbidden: "), sl_after(words, "is invalid: "));
    return phrase(pass, sl_sprintf(pass, NO_POD "%s", sl_or(sl_namespace(workload), "")),
                  sl_or(reason, sl_or(sl_skip_prefix(words, "Error creating: "), words)), since_ms,
                  stored);
}

const char *sl_with_cause(sl_pass *pass, const char *message, const char *cause)
{
    if (!message || !cause)
        return message ? message : cause;
    return sl_sprintf(pass, "%.*s; %s", (int)strlen(message) - sl_ends_with(message, "."), message,
                      cause);
}

bool sl_has_cause(const char *message)
{
    return message && (strstr(message, THE_POD) || strstr(message, NO_POD)) &&
           strstr(message, SINCE);
}

const char *sl_cause_command(sl_arena *arena, const char *message)
{
    const char *refusing = sl_after(message, NO_POD);
    /* It shows the quotas, the limit ranges and the labels of Pod Security. */
    if (refusing && *refusing != '-')
        return sl_arena_format(arena, "kubectl describe namespace %.*s",
                               (int)strspn(refusing, SL_NAME_CHARACTERS), refusing);
    const char *namespace = sl_after(message, THE_POD);
    size_t length = namespace ? strspn(namespace, SL_NAME_CHARACTERS) : 0;
    if (!length || namespace[length] != '/')
        return NULL;
    const char *name = namespace + length + 1, *rest = name + strspn(name, SL_NAME_CHARACTERS);
    if (*name == '-' || *namespace == '-' || rest == name)
        return NULL;
    const char *pod =
        sl_arena_format(arena, "%.*s -n %.*s", (int)(rest - name), name, (int)length, namespace);
    bool crashes = sl_skip_prefix(rest, " " SL_POD_CRASHES);
    const char *container = sl_after(rest, "container ");
    if (!container || (!crashes && !sl_skip_prefix(rest, " " SL_POD_FAILED)))
        return sl_arena_format(arena, "kubectl describe pod %s", pod);
    return sl_arena_format(arena, "kubectl logs %s -c %.*s%s", pod,
                           (int)strspn(container, SL_NAME_CHARACTERS), container,
                           crashes ? " --previous" : "");
}

/* ---- Lookups. */

typedef struct search {
    sl_pass *pass;
    const char *cluster, *stored;
    int64_t max_age_ms;
    bool asking; /* a lookup has no answer yet */
} search;

static const json_t *look_up(search *s, const sl_kind *kind, const json_t *about, json_t *query)
{
    json_object_set_new(query, "limit", json_string(PAGE));
    sl_request request = {SL_GET, {s->cluster, kind, sl_namespace(about)}, .query = query};
    const sl_reply *reply = sl_lookup_cluster(s->pass, request, s->max_age_ms);
    s->asking |= !reply;
    return !reply ? NULL : reply->last_good ? reply->last_good->body : reply->body;
}

/* The newest warning about the object that has one of those reasons, or NULL. */
static const json_t *warning_about(search *s, const json_t *object, const char *const *reasons)
{
    const char *fields =
        sl_sprintf(s->pass, "involvedObject.uid=%s,type=Warning", sl_or(sl_uid(object), ""));
    const json_t *newest = NULL,
                 *list = look_up(s, &sl_kind_event, object,
                                 sl_pack(s->pass, "{s:s}", "fieldSelector", fields));
    SL_JSON_EACH (event, sl_json_at(list, "items"))
        if (sl_one_of(sl_json_str(event, "reason"), reasons) && sl_json_str(event, "message") &&
            sl_json_time(event, "lastTimestamp") >= sl_json_time(newest, "lastTimestamp"))
            newest = event;
    return newest;
}

static const char *of_pods(search *s, const json_t *pods)
{
    const json_t *chosen = NULL;
    sl_pod_fault worst = {0};
    SL_JSON_EACH (pod, pods) {
        sl_pod_fault fault = sl_pod_fault_of(s->pass, pod);
        if (fault.rank > worst.rank ||
            (fault.rank == worst.rank && sl_created_ms(pod) < sl_created_ms(chosen))) {
            worst = fault;
            chosen = pod;
        }
    }
    /* Only an event tells of a volume, such as a Secret, that is missing. */
    if (worst.rank == SL_POD_STARTING && sl_wait_until(s->pass, worst.since_ms + STILL_MS))
        worst.detail = sl_json_str(warning_about(s, chosen,
                                                 SL_STRINGS("FailedMount", "FailedAttachVolume",
                                                            "FailedCreatePodSandBox")),
                                   "message");
    if (!worst.rank || (worst.rank == SL_POD_STARTING && !worst.detail))
        return NULL;
    const char *head = sl_sprintf(s->pass, THE_POD "%s/%s %s", sl_or(sl_namespace(chosen), ""),
                                  sl_or(sl_name(chosen), ""), worst.what);
    return phrase(s->pass, head, worst.detail, worst.since_ms, s->stored);
}

const char *sl_pods_cause(sl_pass *pass, const char *cluster, const json_t *pods,
                          const char *stored)
{
    search s = {pass, cluster, stored, LATE_AGE_MS};
    const char *cause = of_pods(&s, pods);
    return s.asking ? cause_in(pass->arena, stored) : cause;
}

/* A Deployment's selector also finds its old pods. Only its Progressing condition names the new
 * ReplicaSet, whose name ends with the hash of its pods. */
static const char *selector_of(sl_pass *pass, const json_t *workload)
{
    const char *all =
        sl_arena_own(pass->arena, sl_selector_text(sl_json_at(workload, "spec", "selector")));
    const char *progress = sl_or(sl_json_str(sl_condition(workload, "Progressing"), "message"), "");
    const char *prefix = sl_sprintf(pass, "\"%s-", sl_or(sl_name(workload), ""));
    const char *hash = sl_after(progress, prefix);
    return hash && !sl_empty(all) ? sl_sprintf(pass, "%s,pod-template-hash=%.*s", all,
                                               (int)strspn(hash, SL_NAME_CHARACTERS), hash)
                                  : all;
}

static const json_t *page_of(search *s, const json_t *workload, const char *fields)
{
    const char *labels = selector_of(s->pass, workload);
    if (sl_empty(labels))
        return NULL;
    return look_up(
        s, &sl_kind_pod, workload,
        sl_pack(s->pass, "{s:s, s:s*}", "labelSelector", labels, "fieldSelector", fields));
}

/* ---- Workloads. */

typedef struct pod_counts {
    int64_t wanted, existing, ready;
} pod_counts;

static pod_counts count_pods(const json_t *workload)
{
    const json_t *status = sl_json_at(workload, "status"), *spec = sl_json_at(workload, "spec");
    const char *kind = sl_json_str(workload, "kind");
    if (sl_equal(kind, "Job"))
        return (pod_counts){1, sl_json_int(status, "active"), sl_json_int(status, "ready")};
    if (sl_equal(kind, "DaemonSet"))
        return (pod_counts){sl_json_int(status, "desiredNumberScheduled"),
                            sl_json_int(status, "currentNumberScheduled"),
                            sl_json_int(status, "numberReady")};
    return (pod_counts){sl_json_at(spec, "replicas") ? sl_json_int(spec, "replicas") : 1,
                        sl_json_int(status, "replicas"), sl_json_int(status, "readyReplicas")};
}

typedef struct standstill {
    uint64_t state; /* a hash of what moves when the workload does */
    int64_t since_ms, asked_ms;
} standstill;

/* By the workload's uid. */
SL_MEMO_SLOT(standstills_of, sl_map, sl_memo_map_done)

/* Since when this process has seen the workload in that state. */
static int64_t still_since(sl_pass *pass, const json_t *workload, const char *state)
{
    sl_map *all = standstills_of(pass);
    const char *uid = sl_or(sl_uid(workload), "");
    if (!sl_map_get(all, uid))
        SL_MAP_EACH (entry, all)
            if (((standstill *)entry->value)->asked_ms + FORGET_MS < pass->now_ms)
                free(sl_map_remove(all, entry->key));
    standstill *own = sl_memo_map_get(all, uid, sizeof *own);
    uint64_t hash = sl_hash(SL_HASH_SEED, state);
    if (!own->since_ms || own->state != hash)
        *own = (standstill){hash, pass->now_ms};
    own->asked_ms = pass->now_ms;
    return own->since_ms;
}

/* A Rollout's message may still be about the ReplicaSet before. */
static const char *stored_cause(sl_pass *pass, const json_t *workload, const char *stored)
{
    const char *cause = cause_in(pass->arena, stored);
    const char *own = sl_sprintf(pass, THE_POD "%s/%.*s", sl_or(sl_namespace(workload), ""),
                                 MAX_PREFIX_BYTES, sl_or(sl_name(workload), ""));
    return sl_skip_prefix(cause, NO_POD) || sl_skip_prefix(cause, own) ? cause : NULL;
}

/* Only Deployments and ReplicaSets say in their status that a pod was refused. */
static const char *of_refusal(search *s, const json_t *workload)
{
    if (sl_one_of(sl_json_str(workload, "kind"), SL_STRINGS("Deployment", "ReplicaSet")))
        return NULL;
    const json_t *event = warning_about(s, workload, SL_STRINGS("FailedCreate"));
    return event ? no_pod(s->pass, workload, sl_json_str(event, "message"), sl_created_ms(event),
                          s->stored)
                 : NULL;
}

/* A Job counts its failed pods, and other workloads only leave them lying about. */
static const char *of_workload(search *s, const json_t *workload, pod_counts pods)
{
    bool is_job = sl_equal(sl_json_str(workload, "kind"), "Job");
    const char *cause = NULL;
    if (pods.ready < pods.existing || (is_job && sl_json_int(workload, "status", "failed"))) {
        const json_t *page = page_of(s, workload, is_job ? NULL : "status.phase!=Failed");
        cause = of_pods(s, sl_json_at(page, "items"));
        if (!cause && !sl_empty(sl_json_str(page, "metadata", "continue")))
            cause = of_pods(s, sl_json_at(page_of(s, workload, "status.phase=Pending"), "items"));
    }
    return cause || s->asking || pods.existing >= pods.wanted ? cause : of_refusal(s, workload);
}

const char *sl_workload_cause(sl_pass *pass, const char *cluster, const json_t *workload,
                              int64_t deadline_ms, const char *stored)
{
    const json_t *refusal = sl_condition_that_is(workload, "ReplicaFailure", "True");
    if (sl_equal(sl_json_str(refusal, "reason"), "FailedCreate"))
        return no_pod(pass, workload, sl_or(sl_json_str(refusal, "message"), ""),
                      sl_json_time(refusal, "lastTransitionTime"), stored);
    pod_counts pods = count_pods(workload);
    if (pods.ready >= SL_MAX(pods.wanted, pods.existing)) {
        free(sl_map_remove(standstills_of(pass), sl_or(sl_uid(workload), "")));
        return NULL;
    }

    const char *before = stored_cause(pass, workload, stored);
    int64_t since_ms =
        still_since(pass, workload,
                    sl_sprintf(pass, "%" PRId64 " %" PRId64, sl_generation(workload), pods.ready));
    int64_t still_ms = deadline_ms > 0 ? SL_MIN(STILL_MS, deadline_ms / 2) : STILL_MS;
    if (!before && !sl_wait_until(pass, since_ms + still_ms))
        return NULL;
    search s = {pass, cluster, before,
                sl_wait_until(pass, since_ms + NEWS_MS) ? LATE_AGE_MS : EARLY_AGE_MS};
    const char *cause = of_workload(&s, workload, pods);
    return s.asking ? before : cause;
}

bool sl_failed_job_cause(sl_pass *pass, const char *cluster, const json_t *job, const char *stored,
                         const char **ret)
{
    search s = {pass, cluster, stored_cause(pass, job, stored)};
    const char *cause = of_pods(&s, sl_json_at(page_of(&s, job, "status.phase=Failed"), "items"));
    /* A Job that runs out of time, or of restarts, deletes its pods. The last cause then stands. */
    *ret = cause ? cause : s.stored;
    return !s.asking || sl_wait_until(pass, still_since(pass, job, "failed") + FAILURE_MS);
}
