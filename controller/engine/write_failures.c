#include "engine/write_failures.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/metrics.h"
#include "base/text.h"

#define FIRST_RETRY_MS 250
#define LONGEST_RETRY_MS (30 * SL_SECOND)
/* A conflict that lasts for more passes than this is no race, and counts as a refusal. Someone
 * else's object may have the name. */
#define MAX_CONFLICTS 6

static const sl_metric failed_writes = {"sluice_write_failures_total",
                                        "Writes that met a conflict or a refusal."};

static void refusals_done(sl_refusals *refusals)
{
    sl_map_done(&refusals->by_object, free);
    refusals->first = NULL;
}

void sl_write_failures_done(sl_write_failures *failures)
{
    refusals_done(&failures->refusals);
    refusals_done(&failures->this_pass.refusals);
    free(failures->conflicted);
    *failures = (sl_write_failures){0};
}

/* A conflict means that the cache is behind, and its catching up will wake the object. */
static bool is_conflict(const sl_request *write, const sl_reply *reply)
{
    return reply->code == -ESTALE || reply->code == -EEXIST || reply->code == -ECANCELED ||
           (reply->code == -ENOENT && write->verb != SL_CREATE);
}

/* Counts the first conflict of each pass, and says whether it has lasted too long. */
static bool conflict_lasts(sl_write_failures *failures, const char *object)
{
    if (failures->this_pass.conflicted)
        return false;
    failures->this_pass.conflicted = true;
    failures->conflicts = sl_equal(failures->conflicted, object) ? failures->conflicts + 1 : 1;
    sl_replace(&failures->conflicted, object);
    return failures->conflicts > MAX_CONFLICTS;
}

const char *sl_write_failures_add(sl_write_failures *failures, const char *planner, sl_pass *pass,
                                  const sl_request *write, const sl_reply *reply)
{
    const char *object = write->path ? write->path : sl_ref_text(pass->arena, write->ref);
    bool conflict = is_conflict(write, reply);
    sl_metric_count(&failed_writes,
                    SL_STRINGS("planner", planner, "cause", conflict ? "conflict" : "refusal"));
    failures->this_pass.refused |= !conflict;
    sl_refusals *refusals = &failures->this_pass.refusals;
    if ((conflict && !conflict_lasts(failures, object)) || sl_map_get(&refusals->by_object, object))
        return NULL;

    const char *verb = write->verb == SL_CREATE   ? "create"
                       : write->verb == SL_DELETE ? "delete"
                                                  : "update";
    char *refusal = sl_format("cannot %s %s: %s", verb, object, reply->error);
    sl_map_put(&refusals->by_object, object, refusal);
    if (refusals->first)
        return NULL;
    refusals->first = refusal;
    return sl_equal(sl_map_get(&failures->refusals.by_object, object), refusal) ? NULL : refusal;
}

sl_write_retry sl_write_failures_end_pass(sl_write_failures *failures, const sl_pass *pass,
                                          bool tried_all)
{
    bool refused = failures->this_pass.refused, conflicted = failures->this_pass.conflicted;
    if (tried_all || failures->this_pass.refusals.first) {
        refusals_done(&failures->refusals);
        failures->refusals = failures->this_pass.refusals;
    }
    failures->this_pass = (__typeof__(failures->this_pass)){0};
    if (!conflicted)
        failures->conflicts = 0;
    failures->refused_passes = pass->writes.count ? failures->refused_passes + refused : 0;

    if (!refused && !conflicted)
        return (sl_write_retry){INT64_MAX};
    int64_t failed = refused ? failures->refused_passes : failures->conflicts;
    return (sl_write_retry){sl_backoff_ms(failed, FIRST_RETRY_MS, LONGEST_RETRY_MS), refused};
}
