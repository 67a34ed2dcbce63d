/* The node of an Application, alone or in a set. */
#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "domain/cluster.h"
#include "domain/out_of_sync.h"
#include "domain/pod_cause.h"
#include "domain/rolled_back.h"
#include "plan/application/release_log.h"
#include "plan/appset/apps/observed.h"
#include "plan/chart/chart.h"
#include "plan/source/operation.h"
#include "status_tree/advice.h"
#include "status_tree/history.h"
#include "status_tree/people.h"

void sl_status_tree_charts(sl_pass *pass, json_t *parent, const json_t *object)
{
    const json_t *charts = sl_chart_report(pass->arena, (json_t *)object);
    SL_JSON_EACH (chart, charts) {
        const char *error = sl_json_str(chart, "error"), *message = sl_json_str(chart, "message");
        const char *version = sl_or(sl_json_str(chart, "version"), "no version");
        const json_t *passed = json_array_get(sl_json_at(chart, "passedOver"), 0);
        if (!message && passed)
            message = sl_sprintf(pass, "%s is passed over: %s", sl_json_str(passed, "version"),
                                 sl_json_str(passed, "reason"));
        sl_node_add(pass, parent,
                    (sl_node_text){"Chart", sl_json_str(chart, "chart"), error ? "Error" : "Pinned",
                                   sl_sprintf(pass, "%s, follows %s", version,
                                              sl_or(sl_json_str(chart, "constraint"), "nothing")),
                                   sl_or(error, message)});
    }
}

/* A sync can fail and leave every object Synced, as when a PostSync hook fails. That stops counting
 * once the spec means something else which is Synced, such as what ran before. */
static bool sync_has_failed(const json_t *status)
{
    const json_t *sync = sl_json_at(status, "sync");
    const json_t *result = sl_json_at(status, "operationState", "syncResult");
    if (!sl_one_of(sl_json_str(status, "operationState", "phase"), SL_STRINGS("Failed", "Error")))
        return false;
    if (!sl_equal(sl_json_str(sync, "status"), "Synced") ||
        (sl_last_sync_is_requested_rollback(status) &&
         sl_json_find(sl_json_at(status, "conditions"), "type", SL_APPLICATION_ROLLED_BACK)))
        return true;

    bool several = sl_json_at(result, "sources");
    const char *source = several ? "sources" : "source";
    const char *revision = several ? "revisions" : "revision";
    return result &&
           sl_json_equal(sl_json_at(result, source), sl_json_at(sync, "comparedTo", source)) &&
           sl_json_equal(sl_json_at(result, revision), sl_json_at(sync, revision));
}

/* ---- Its own state. */

static sl_node_text state_of(sl_pass *pass, const json_t *app)
{
    const json_t *status = sl_json_at(app, "status"),
                 *operation = sl_json_at(status, "operationState");
    const char *synced = sl_json_str(status, "sync", "status");
    sl_node_text text = {.phase = sl_json_str(status, "health", "status"),
                         .message = sl_json_str(status, "health", "message")};

    const char *last = sl_json_str(operation, "phase");
    if (sl_json_at(app, "operation") || sync_has_failed(status)) {
        text.phase = sl_json_at(app, "operation") ? "Syncing" : "Failed";
        text.message = sl_equal(last, "Succeeded") ? NULL : sl_json_str(operation, "message");
        return text;
    }
    SL_JSON_EACH (condition, sl_json_at(status, "conditions"))
        if (sl_ends_with(sl_json_str(condition, "type"), "Error"))
            return (sl_node_text){.phase = "Error", .message = sl_json_str(condition, "message")};
    if (!sl_one_of(text.phase, SL_STRINGS("Healthy", "Missing")))
        return text;
    if (sl_rolled_back_message(app))
        return (sl_node_text){.phase = "RolledBack", .message = sl_rolled_back_message(app)};
    if (sl_equal(text.phase, "Healthy") && !sl_equal(synced, "Synced"))
        text.phase = synced;
    if (sl_equal(synced, "OutOfSync"))
        text.message =
            sl_with_cause(pass, sl_describe_out_of_sync(pass->arena, app),
                          sl_json_str(sl_condition(app, "SyncWindowWarning"), "message"));
    return text;
}

/* Pods that fail after a rollback has ended do not begin it again. */
static bool last_release_is_under_way(sl_pass *pass, const json_t *app)
{
    sl_release_log log =
        sl_release_log_read(pass->arena, app, app_present_release(pass->arena, app));
    return log.count && log.items[log.count - 1].outcome == SL_OUTCOME_UNDER_WAY;
}

/* That state, said of a person's rollback if the running or the last sync is one. */
static sl_node_text with_rollback(sl_pass *pass, const json_t *app, sl_node_text text)
{
    const json_t *operation = sl_json_at(app, "operation");
    if (!operation)
        operation = sl_json_at(app, "status", "operationState", "operation");
    if (!sl_operation_info(operation, SL_REQUESTED_INFO))
        return text;
    const json_t *sync = sl_json_at(operation, "sync");
    const char *target = sl_revisions_text(pass->arena, sync, sync);
    const char *colon = text.message ? ": " : "", *message = sl_or(text.message, "");
    const char *left = sl_left_unpruned(pass->arena, app);

    if (sl_equal(text.phase, "Syncing") ||
        (sl_equal(text.phase, "Progressing") && last_release_is_under_way(pass, app))) {
        text.phase = "RollingBack";
        text.message = sl_sprintf(pass, "rolling back to %s%s%s", target, colon, message);
    } else if (sl_equal(text.phase, "Failed")) {
        text.message = sl_sprintf(pass, "the rollback to %s failed%s%s", target, colon, message);
    } else if (sl_equal(text.phase, "OutOfSync")) {
        text.message = sl_with_cause(
            pass, sl_sprintf(pass, "a person rolled it back to %s", target), text.message);
    } else if (sl_equal(text.phase, "RolledBack") && left) {
        text.message = sl_sprintf(pass, "%s; it left %s", message, left);
    }
    return text;
}

const char *sl_synced_versions(sl_pass *pass, const json_t *app)
{
    const json_t *result = sl_json_at(app, "status", "operationState", "syncResult");
    return sl_revisions_text(pass->arena, result, result);
}

/* A version alone reads as what runs, which is not true of one that has failed. */
static const char *versions_of(sl_pass *pass, const json_t *app, sl_node_text state)
{
    const json_t *sync = sl_json_at(app, "status", "sync"), *last = sl_last_in_history(app);
    const char *synced = sl_synced_versions(pass, app);
    const char *wanted = sl_revisions_text(pass->arena, sl_json_at(sync, "comparedTo"), sync);
    if (sl_equal(state.phase, "Failed")) {
        const char *before = sl_revisions_text(pass->arena, last, last);
        return !*synced ? before
               : *before && !sl_equal(before, synced)
                   ? sl_sprintf(pass, "%s failed, last synced %s", synced, before)
                   : sl_sprintf(pass, "%s failed", synced);
    }
    /* Its objects are of that version, but an aborted Rollout's pods are not. */
    if (sl_equal(state.phase, "Degraded") && *synced)
        return sl_sprintf(pass, "wanted %s", synced);
    bool behind = sl_one_of(state.phase, SL_STRINGS("OutOfSync", "Missing", "RolledBack"));
    if (!behind || !*wanted || sl_equal(wanted, synced))
        return synced;
    return *synced ? sl_sprintf(pass, "runs %s, wanted %s", synced, wanted)
                   : sl_sprintf(pass, "wanted %s", wanted);
}

sl_node_text sl_application_text(sl_pass *pass, const json_t *app)
{
    sl_node_text text = with_rollback(pass, app, state_of(pass, app));
    text.detail = versions_of(pass, app, text);
    const char *left_out = sl_describe_leave_out(pass, app);
    if (left_out)
        text.message = sl_with_cause(
            pass, sl_with_cause(pass, left_out, sl_describe_hand_sync(pass, app)), text.message);
    return text;
}

static bool deploys_here(const json_t *app)
{
    const json_t *destination = sl_json_at(app, "spec", "destination");
    return sl_equal(sl_json_str(destination, "name"), SL_IN_CLUSTER_NAME) ||
           sl_skip_prefix(sl_json_str(destination, "server"), SL_IN_CLUSTER_SERVER);
}

/* For advice on its pods. NULL for this cluster. */
static const char *cluster_of(const json_t *app)
{
    const json_t *destination = sl_json_at(app, "spec", "destination");
    return deploys_here(app)
               ? NULL
               : sl_or(sl_json_str(destination, "name"), sl_json_str(destination, "server"));
}

static bool last_sync_pruned(const json_t *app)
{
    return sl_json_bool(app, "status", "operationState", "operation", "sync", "prune");
}

static bool has_outlasted_a_prune(const json_t *app, const json_t *resource)
{
    SL_JSON_EACH (result, sl_json_at(app, "status", "operationState", "syncResult", "resources"))
        if (sl_equal(sl_json_str(result, "status"), "PruneSkipped") &&
            sl_equal(sl_json_str(result, "kind"), sl_json_str(resource, "kind")) &&
            sl_equal(sl_json_str(result, "name"), sl_json_str(resource, "name")))
            return last_sync_pruned(app);
    return false;
}

static void advise_to_prune(sl_pass *pass, json_t *node, const char *verb, const json_t *app)
{
    sl_advise(pass, node,
              "To delete what that version lacks: sluice %s application/%s -n %s --prune", verb,
              sl_name(app), sl_namespace(app));
}

static void advise_after_rollback(sl_pass *pass, json_t *node, const json_t *app, bool stuck)
{
    const char *phase = sl_json_str(node, "phase");
    if (sl_equal(phase, "Failed"))
        sl_advise(pass, node, "To try again: sluice rollback application/%s -n %s%s", sl_name(app),
                  sl_namespace(app), last_sync_pruned(app) ? " --prune" : "");
    else if (stuck || sl_equal(phase, "Degraded"))
        sl_advise_on_stuck_rollback(pass, node, app);
    else if (sl_equal(phase, "RolledBack") && sl_left_unpruned(pass->arena, app))
        advise_to_prune(pass, node, "rollback", app);
}

static void advise_to_sync(sl_pass *pass, json_t *node, const json_t *app)
{
    bool prunes = false, applies = false, keeps = false;
    SL_JSON_EACH (resource, sl_json_at(app, "status", "resources"))
        if (!sl_json_bool(resource, "requiresPruning"))
            applies |= sl_equal(sl_json_str(resource, "status"), "OutOfSync");
        else if (has_outlasted_a_prune(app, resource))
            keeps = true;
        else
            prunes = true;
    if (applies || !(prunes || keeps))
        sl_advise_command(pass, node, "apply them", "sync", app);
    if (prunes)
        advise_to_prune(pass, node, "sync", app);
    if (keeps)
        sl_advise(
            pass, node,
            "No sync deletes what an annotation such as Prune=false keeps. Delete it by hand.");
}

/* The set syncs and rolls back its own Applications, so its node has those commands. */
static void advise(sl_pass *pass, json_t *node, const json_t *app)
{
    const char *phase = sl_json_str(node, "phase");
    bool stuck = sl_advise_on_message(pass, node, cluster_of(app));
    bool left_out = sl_describe_leave_out(pass, app);
    if (left_out) {
        if (!sl_equal(sl_json_str(node, "tone"), "bad"))
            sl_json_set_str(node, "tone", "held");
        sl_advise(pass, node,
                  "To let it back in: kubectl annotate application %s -n %s " APPSET_LEAVE_OUT "-",
                  sl_name(app), sl_namespace(app));
    }
    const json_t *set = sl_controller_of(app);
    if (sl_equal(sl_json_str(set, "kind"), "ApplicationSet") && !left_out) {
        if (!sl_json_at(node, "next") && pass->self && sl_equal(pass->self->uid, sl_uid(app)) &&
            sl_one_of(sl_json_str(node, "tone"), SL_STRINGS("bad", "held")))
            sl_advise(pass, node, "To see its release: sluice status applicationset/%s -n %s",
                      sl_or(sl_json_str(set, "name"), ""), sl_namespace(app));
        return;
    }

    bool failed = sl_equal(phase, "Failed");
    bool behind = sl_one_of(phase, SL_STRINGS("OutOfSync", "Missing"));
    bool went_back = sl_last_sync_is_requested_rollback(sl_json_at(app, "status")) &&
                     !sl_one_of(phase, SL_STRINGS("Syncing", "Error"));
    if (went_back && !behind) {
        advise_after_rollback(pass, node, app, stuck);
        if (sl_json_at(node, "next"))
            return;
    }
    if (behind)
        sl_advise_command(pass, node, "see the changes", "diff", app);
    /* A sync would take an Application that is left out past its set's gates. */
    if (behind && !stuck && !left_out)
        advise_to_sync(pass, node, app);
    if (failed)
        sl_advise_command(pass, node, "try again", "sync", app);
    if (sl_equal(phase, "Syncing") && stuck)
        sl_advise_command(pass, node, "stop the sync", "abort", app);
    if (sl_equal(phase, "RolledBack"))
        sl_advise_command(pass, node, "release the spec again", "retry", app);
    bool unwell = sl_equal(phase, "Degraded") || (stuck && sl_equal(phase, "Progressing"));
    size_t kept = json_array_size(sl_json_at(app, "status", "history"));
    if ((unwell && kept > 1) || (failed && kept > 0))
        sl_advise_to_roll_back(
            pass, node, app,
            sl_history(pass, &(sl_object){{.kind = &sl_kind_application}, .json = (json_t *)app}));
    if (!sl_json_at(node, "next") &&
        sl_one_of(phase, SL_STRINGS("Error", "Degraded", "Unknown", "Suspended")))
        sl_advise_to_correct(pass, node);
}

/* ---- What it holds. */

/* A Rollout of this cluster in full. Anything else only if it needs attention, and in the words of
 * the Application, since the reader may have no way into other clusters. Returns the node of a
 * Rollout that the Application calls Healthy and is not, or NULL. */
static const json_t *add_resource(sl_pass *pass, json_t *parent, const json_t *app,
                                  const json_t *resource)
{
    const char *kind = sl_json_str(resource, "kind");
    const char *health = sl_json_str(resource, "health", "status");
    sl_ref ref = {NULL, &sl_kind_rollout, sl_json_str(resource, "namespace"),
                  sl_json_str(resource, "name")};
    bool is_rollout = sl_equal(kind, "Rollout");
    bool readable = is_rollout && deploys_here(app) && !sl_unwatchable(pass, ref);

    const sl_object *rollout = readable ? sl_get(pass, ref) : NULL;
    if (rollout) {
        const json_t *node = sl_status_tree_rollout(pass, parent, rollout, true);
        bool counts = sl_equal(health, "Healthy") &&
                      !sl_annotation(rollout->json, SL_ARGOCD "ignore-healthcheck");
        return counts && !sl_equal(sl_json_str(node, "phase"), "Healthy") ? node : NULL;
    }
    if (is_rollout || !sl_one_of(health, SL_STRINGS("", "Healthy"))) {
        sl_node_text text = {kind, ref.name, health,
                             .message = sl_json_str(resource, "health", "message")};
        sl_advise_on_message(pass, sl_node_add(pass, parent, text), cluster_of(app));
    }
    return NULL;
}

json_t *sl_application_node(sl_pass *pass, json_t *parent, const json_t *app, sl_node_text text,
                            bool deep)
{
    json_t *node = sl_node_for(pass, parent, app, text);
    advise(pass, node, app);
    if (!deep)
        return node;
    sl_status_tree_charts(pass, node, app);
    SL_JSON_EACH (resource, sl_json_at(app, "status", "resources"))
        sl_node_overrule_healthy(pass, node, add_resource(pass, node, app, resource));
    return node;
}

/* An Application has no observedGeneration, but its status names what it was compared with. */
static bool status_is_current(const json_t *app)
{
    const json_t *spec = sl_json_at(app, "spec");
    const json_t *compared = sl_json_at(app, "status", "sync", "comparedTo");
    for (const char *const *part = SL_STRINGS("server", "name", "namespace"); *part; part++)
        if (!sl_equal(sl_json_str(spec, "destination", *part),
                      sl_json_str(compared, "destination", *part)))
            return false;
    const char *key = sl_json_at(spec, "sources") ? "sources" : "source";
    return sl_json_equal(sl_json_at(spec, key), sl_json_at(compared, key));
}

json_t *sl_status_tree_application(sl_pass *pass, const json_t *app, bool deep)
{
    json_t *node = sl_application_node(pass, NULL, app, sl_application_text(pass, app), deep);
    if (status_is_current(app))
        sl_node_conclude(node, SL_STRINGS("Degraded", "Failed", "RolledBack"));
    return node;
}
