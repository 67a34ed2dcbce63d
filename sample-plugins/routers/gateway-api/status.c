/* What a route's gateways say of it. */
#include <string.h>

#include "routers/gateway-api/gateway_api.h"

/* A gateway may leave its entry behind once the route no longer names it. */
static bool is_parent(const router_call *rc, const json_t *route, const json_t *ref)
{
    const char *own = router_namespace(rc, route);
    SL_JSON_EACH (parent, sl_json_at(route, "spec", "parentRefs"))
        if (sl_equal(sl_json_str(parent, "name"), sl_json_str(ref, "name")) &&
            sl_equal(sl_json_str(parent, "sectionName"), sl_json_str(ref, "sectionName")) &&
            sl_equal(sl_or(sl_json_str(parent, "namespace"), own),
                     sl_or(sl_json_str(ref, "namespace"), own)))
            return true;
    return false;
}

static bool is_name_character(char c)
{
    return c && strchr("abcdefghijklmnopqrstuvwxyz0123456789-", c);
}

static bool mentions(const char *message, const sluice_destination *to)
{
    if (to->weight == 0 || !*to->service)
        return false;
    for (const char *at = message; (at = strstr(at, to->service)); at++)
        if ((at == message || !is_name_character(at[-1])) &&
            !is_name_character(at[strlen(to->service)]))
            return true;
    return false;
}

/* A backend that is unresolved matters only if it is to get some of this Rollout's new traffic. */
static bool is_about_new_pods(const router_call *rc, const json_t *condition)
{
    const char *message = sl_or(sl_json_str(condition, "message"), "");
    for (size_t i = 0; i < rc->split->n_experiments; i++)
        if (mentions(message, &rc->split->experiments[i]))
            return true;
    return mentions(message, &rc->split->canary);
}

static const char *with_cause(const router_call *rc, const char *what, const json_t *condition)
{
    const char *message = sl_json_str(condition, "message");
    return sl_arena_format(rc->arena, "%s (%s%s%s)", what,
                           sl_or(sl_json_str(condition, "reason"), "no reason given"),
                           sl_empty(message) ? "" : ": ", sl_or(message, ""));
}

/* What keeps this parent from serving the route as it is, or NULL. */
static const char *obstacle(const router_call *rc, const json_t *route, const json_t *parent)
{
    const json_t *conditions = json_object_get(parent, "conditions");
    const json_t *accepted = sl_json_find(conditions, "type", "Accepted");
    const json_t *resolved = sl_json_find(conditions, "type", "ResolvedRefs");
    int64_t seen = sl_json_int(accepted, "observedGeneration");
    if (seen && seen < sl_json_int(route, "metadata", "generation"))
        return "has not yet seen its latest change";
    if (accepted && !sl_equal(sl_json_str(accepted, "status"), "True"))
        return with_cause(rc, "has not accepted it", accepted);
    if (sl_equal(sl_json_str(resolved, "status"), "False") && is_about_new_pods(rc, resolved))
        return with_cause(rc, "cannot resolve a backend", resolved);
    return NULL;
}

void gateway_check_status(router_call *rc, const json_t *route)
{
    bool reported = false;
    SL_JSON_EACH (parent, sl_json_at(route, "status", "parents")) {
        const json_t *ref = json_object_get(parent, "parentRef");
        if (!is_parent(rc, route, ref))
            continue;
        reported = true;
        const char *why = obstacle(rc, route, parent);
        if (why && !rc->waiting_for)
            rc->waiting_for = sl_arena_format(rc->arena, "%s: %s %s %s", router_title(rc, route),
                                              sl_or(sl_json_str(ref, "kind"), "Gateway"),
                                              sl_or(sl_json_str(ref, "name"), ""), why);
    }
    if (!reported && !rc->remark)
        rc->remark = sl_arena_format(rc->arena,
                                     "no gateway has reported on %s, so its weights are written "
                                     "but not confirmed",
                                     router_title(rc, route));
}
