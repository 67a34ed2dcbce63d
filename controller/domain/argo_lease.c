#include "domain/argo_lease.h"

#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"

#define LEASE_NAME "argo-rollouts-controller-lock"

/* A watch of all Leases would bring in every node's heartbeat, so this one is polled. */
#define POLL_MS (5 * SL_SECOND)

/* Why the last pass yielded, so that each reason is announced once. */
typedef enum yielding {
    NOT_YIELDING,
    LEASE_UNKNOWN,
    LEASE_HELD,
} yielding;

SL_MEMO_SLOT(last_reason, yielding, NULL)

static const sl_reply *leases_in(sl_pass *pass, const char *namespace)
{
    const char *instance = pass->settings->instance_id;
    const char *selector = instance ? sl_sprintf(pass, "metadata.name=" LEASE_NAME "-%s", instance)
                                    : "metadata.name=" LEASE_NAME;
    sl_request request = {SL_GET,
                          {NULL, &sl_kind_lease, namespace},
                          .query = sl_pack(pass, "{s:s}", "fieldSelector", selector)};
    return sl_lookup_cluster(pass, request, POLL_MS);
}

/* Only a poll that began after the Lease's end shows that it was not renewed. A poll that finds
 * nothing new wakes nobody, so the pass sets its own time to look again. */
static bool is_held(sl_pass *pass, const json_t *lease, int64_t polled_ms)
{
    const json_t *spec = sl_json_at(lease, "spec");
    int64_t seconds = sl_clamp(sl_json_int(spec, "leaseDurationSeconds"), 0, INT32_MAX);
    int64_t ends_ms = sl_json_time(spec, "renewTime") + seconds * SL_SECOND;
    if (sl_empty(sl_json_str(spec, "holderIdentity")) || polled_ms >= ends_ms)
        return false;
    sl_wake_at(pass, SL_MAX(ends_ms, pass->now_ms + POLL_MS));
    return true;
}

/* The Lease's holder is "POD_UUID". If that pod cannot be read, Argo is assumed to manage every
 * namespace. */
static bool keeps_to_its_namespace(sl_pass *pass, const json_t *lease)
{
    const char *holder = sl_json_str(lease, "spec", "holderIdentity");
    const char *pod = sl_arena_strndup(pass->arena, holder, strcspn(holder, "_"));
    sl_request request = {SL_GET, {NULL, &sl_kind_pod, sl_namespace(lease), pod}};
    const sl_reply *reply = sl_lookup_cluster(pass, request, 0);
    SL_JSON_EACH (container, sl_json_at(reply ? reply->body : NULL, "spec", "containers"))
        SL_JSON_EACH (argument, sl_json_at(container, "args"))
            if (sl_one_of(json_string_value(argument),
                          SL_STRINGS("--namespaced", "--namespaced=true")))
                return true;
    return false;
}

static const json_t *rival_in(sl_pass *pass, const sl_reply *poll)
{
    SL_JSON_EACH (lease, sl_json_at(poll->body, "items"))
        if (is_held(pass, lease, poll->started_ms) &&
            (sl_equal(sl_namespace(lease), pass->self->ref.namespace) ||
             !keeps_to_its_namespace(pass, lease)))
            return lease;
    return NULL;
}

/* Returns whether this pass yields for another reason than the last one did. */
static bool note_reason(sl_pass *pass, yielding reason)
{
    bool changed = *last_reason(pass) != reason;
    *last_reason(pass) = reason;
    return changed;
}

/* The last poll that succeeded, else the last one; NULL before the first. */
static const sl_reply *poll_leases(sl_pass *pass)
{
    const sl_reply *poll = leases_in(pass, NULL);
    if (poll && poll->code == -EACCES && !poll->last_good)
        poll = leases_in(pass, pass->self->ref.namespace);
    return poll && poll->last_good ? poll->last_good : poll;
}

bool sl_argo_holds_lease(sl_pass *pass)
{
    const sl_reply *poll = poll_leases(pass);
    return poll && rival_in(pass, poll);
}

bool sl_yields_to_argo(sl_pass *pass)
{
    const sl_reply *poll = poll_leases(pass);
    if (!poll)
        return true;

    /* An operator who gives Sluice no right to list Leases has turned this check off. */
    if (poll->code < 0 && poll->code != -EACCES) {
        if (note_reason(pass, LEASE_UNKNOWN))
            sl_emit_event(pass, SL_WARNING, "ArgoLeaseUnknown",
                          "Sluice waits until it can tell whether Argo Rollouts is running: "
                          "cannot list Leases: %s",
                          poll->error);
        return true;
    }

    const json_t *lease = rival_in(pass, poll);
    if (note_reason(pass, lease ? LEASE_HELD : NOT_YIELDING) && lease)
        sl_emit_event(pass, SL_WARNING, "ManagedByArgoRollouts",
                      "Argo Rollouts holds the Lease %s/%s; Sluice takes over when it has stopped",
                      sl_namespace(lease), sl_name(lease));
    return lease;
}
