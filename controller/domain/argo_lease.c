#include "domain/argo_lease.h"

#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"

#define LEASE_NAME "argo-rollouts-controller-lock"
#define ANNOUNCED "yieldsToArgo"

/* A watch of all Leases would bring in every node's heartbeat, so this one is polled. */
#define POLL_MS (5 * SL_SECOND)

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

static bool is_held(sl_pass *pass, const json_t *lease)
{
    const json_t *spec = sl_json_at(lease, "spec");
    int64_t ends_ms =
        sl_json_time(spec, "renewTime") + sl_json_int(spec, "leaseDurationSeconds") * SL_SECOND;
    return !sl_empty(sl_json_str(spec, "holderIdentity")) && !sl_wait_until(pass, ends_ms);
}

/* The holder is "POD_UUID". If that pod cannot be read, it is taken to manage every namespace. */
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

static const json_t *rival_in(sl_pass *pass, const json_t *leases)
{
    SL_JSON_EACH (lease, leases)
        if (is_held(pass, lease) && (sl_equal(sl_namespace(lease), pass->self->ref.namespace) ||
                                     !keeps_to_its_namespace(pass, lease)))
            return lease;
    return NULL;
}

bool sl_yields_to_argo(sl_pass *pass)
{
    const sl_reply *reply = leases_in(pass, NULL);
    if (reply && reply->code == -EACCES)
        reply = leases_in(pass, pass->self->ref.namespace);
    if (!reply)
        return true;

    const json_t *lease = rival_in(pass, sl_json_at(reply->body, "items"));
    if (lease && !sl_json_bool(pass->memo, ANNOUNCED))
        sl_emit_event(pass, SL_WARNING, "ManagedByArgoRollouts",
                      "Argo Rollouts holds the Lease %s/%s; Sluice takes over when it has stopped",
                      sl_namespace(lease), sl_name(lease));
    sl_json_set_bool(pass->memo, ANNOUNCED, lease);
    return lease;
}
