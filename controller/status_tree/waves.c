#include <inttypes.h>
#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "domain/cluster.h"
#include "plan/appset/apps/apps.h"
#include "plan/appset/appset.h"
#include "plan/appset/spec.h"
#include "plan/chart/chart.h"
#include "status_tree/node.h"

/* In a larger set only the apps that are in trouble or under way are opened, since each may cost a
 * watch on its namespace. */
#define FEW_APPS 20

/* A digest tells people nothing, so the tag that it was asked for by stands in for it. */
static const char *revision_text(sl_pass *pass, const char *revision, const json_t *source)
{
    if (sl_skip_prefix(revision, "sha256:"))
        revision = sl_or(sl_json_str(source, "targetRevision"), revision);
    const char *digits = sl_or(sl_skip_prefix(revision, "sha256:"), sl_or(revision, ""));
    bool hash = sl_hex_length(digits) >= 40;
    return hash ? sl_arena_strndup(pass->arena, digits, 8) : revision;
}

static void add_charts(sl_pass *pass, json_t *parent, const json_t *object)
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

/* What the last sync applied, or is applying. */
static const char *deployed_revision(sl_pass *pass, const json_t *app)
{
    const json_t *result = sl_json_at(app, "status", "operationState", "syncResult");
    sl_strings revisions = {0};
    SL_JSON_EACH (revision, sl_json_at(result, "revisions"))
        *SL_PUSH(pass->arena, revisions) =
            revision_text(pass, json_string_value(revision),
                          json_array_get(sl_json_at(result, "sources"), revision_index));
    return revisions.count
               ? sl_join(pass->arena, revisions, ", ")
               : revision_text(pass, sl_json_str(result, "revision"), sl_json_at(result, "source"));
}

/* A sync can fail and leave every object Synced, as when a PostSync hook fails. That stops counting
 * once the spec means something else which is Synced, such as what ran before. */
static bool sync_has_failed(const json_t *status)
{
    const json_t *sync = sl_json_at(status, "sync");
    const json_t *result = sl_json_at(status, "operationState", "syncResult");
    if (!sl_one_of(sl_json_str(status, "operationState", "phase"), SL_STRINGS("Failed", "Error")))
        return false;
    if (!sl_equal(sl_json_str(sync, "status"), "Synced"))
        return true;

    bool several = sl_json_at(result, "sources");
    const char *source = several ? "sources" : "source";
    const char *revision = several ? "revisions" : "revision";
    return result &&
           sl_json_equal(sl_json_at(result, source), sl_json_at(sync, "comparedTo", source)) &&
           sl_json_equal(sl_json_at(result, revision), sl_json_at(sync, revision));
}

static sl_node_text application_text(sl_pass *pass, const json_t *app)
{
    const json_t *status = sl_json_at(app, "status"),
                 *operation = sl_json_at(status, "operationState");
    const char *synced = sl_json_str(status, "sync", "status");
    sl_node_text text = {.phase = sl_json_str(status, "health", "status"),
                         .detail = deployed_revision(pass, app),
                         .message = sl_json_str(status, "health", "message")};

    const char *last = sl_json_str(operation, "phase");
    if (sl_json_at(app, "operation") || sync_has_failed(status)) {
        text.phase = sl_json_at(app, "operation") ? "Syncing" : "Failed";
        text.message = sl_equal(last, "Succeeded") ? NULL : sl_json_str(operation, "message");
        return text;
    }
    SL_JSON_EACH (condition, sl_json_at(status, "conditions"))
        if (sl_ends_with(sl_json_str(condition, "type"), "Error"))
            return (sl_node_text){.phase = "Error", text.detail, sl_json_str(condition, "message")};
    if (sl_equal(text.phase, "Healthy") && !sl_equal(synced, "Synced"))
        text.phase = synced;
    return text;
}

static bool deploys_here(const json_t *app)
{
    const json_t *destination = sl_json_at(app, "spec", "destination");
    return sl_equal(sl_json_str(destination, "name"), SL_IN_CLUSTER_NAME) ||
           sl_skip_prefix(sl_json_str(destination, "server"), SL_IN_CLUSTER_SERVER);
}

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
    if (is_rollout || !sl_one_of(health, SL_STRINGS("", "Healthy")))
        sl_node_add(pass, parent,
                    (sl_node_text){kind, ref.name, health,
                                   .message = sl_json_str(resource, "health", "message")});
    return NULL;
}

/* A stored Healthy can be older than what the reader sees beneath it, as when the controller is
 * down. The node then has no outcome yet. */
static void overrule_healthy(sl_pass *pass, json_t *node, const json_t *child)
{
    if (!child || !sl_equal(sl_json_str(node, "phase"), "Healthy"))
        return;
    sl_node_set_phase(node, "Progressing");
    sl_json_set_str(node, "message",
                    sl_sprintf(pass, "%s %s is %s", sl_json_str(child, "kind"),
                               sl_json_str(child, "name"), sl_json_str(child, "phase")));
}

static json_t *add_application(sl_pass *pass, json_t *parent, const json_t *app, sl_node_text text,
                               bool deep)
{
    json_t *node = sl_node_for(pass, parent, app, text);
    if (!deep)
        return node;
    add_charts(pass, node, app);
    SL_JSON_EACH (resource, sl_json_at(app, "status", "resources"))
        overrule_healthy(pass, node, add_resource(pass, node, app, resource));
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

static void conclude(json_t *node, const char *const *failed_phases)
{
    const char *phase = sl_json_str(node, "phase");
    if (sl_equal(phase, "Healthy"))
        sl_json_set_str(node, "outcome", "succeeded");
    else if (sl_one_of(phase, failed_phases))
        sl_json_set_str(node, "outcome", "failed");
}

json_t *sl_status_tree_application(sl_pass *pass, const json_t *app, bool deep)
{
    json_t *node = add_application(pass, NULL, app, application_text(pass, app), deep);
    if (status_is_current(app))
        conclude(node, SL_STRINGS("Degraded", "Failed"));
    return node;
}

/* While an app waits for its wave, the set's entry for it says more than its own status. */
static json_t *add_member(sl_pass *pass, json_t *wave, const json_t *app, const json_t *entry,
                          bool few)
{
    sl_node_text text = application_text(pass, app);
    const char *state = sl_json_str(entry, "status");
    bool waits = sl_equal(state, "Waiting") &&
                 sl_one_of(text.phase, SL_STRINGS("Healthy", "OutOfSync", "Missing"));
    if (waits)
        text = (sl_node_text){.phase = state, text.detail, sl_json_str(entry, "message")};
    else if (sl_equal(state, "Healthy") && sl_equal(text.phase, "OutOfSync"))
        text.phase = state; /* rolled back, with the spec still ahead */
    return add_application(pass, wave, app, text,
                           !waits && (few || !sl_equal(text.phase, "Healthy")));
}

static void add_gates(sl_pass *pass, json_t *wave, const json_t *step, sl_objects runs)
{
    SL_JSON_EACH (gate, sl_json_at(step, "gates")) {
        json_t *node = sl_node_add(pass, wave,
                                   (sl_node_text){"Gate", sl_json_str(gate, "name"),
                                                  sl_json_str(gate, "phase"),
                                                  .message = sl_json_str(gate, "message")});
        SL_EACH (run, runs)
            if (sl_equal(run->ref.name, sl_json_str(gate, "analysisRun")))
                sl_status_tree_metrics(pass, node, sl_parsed(pass, run));
    }
}

/* A wave that passed is not shown so once a rollback has begun to undo it. */
static const char *wave_phase(const json_t *release, const json_t *step)
{
    const char *phase = sl_json_str(step, "phase"), *overall = sl_json_str(release, "phase");
    if (!sl_equal(phase, "Passed"))
        return phase;
    if (sl_one_of(overall, SL_STRINGS("RollingBack", "RolledBack")))
        return overall;
    return sl_json_bool(release, "endRollback") ? "Stopped" : phase;
}

static bool is_left_out(sl_pass *pass, const json_t *app)
{
    appset_observed observed = appset_observed_of(pass->arena, app);
    return observed.deleting || appset_is_left_out(pass, &observed);
}

/* Counted from 1. An app that the status has no room for is placed by its labels. */
static size_t wave_number(const appset_strategy *strategy, const json_t *app, const json_t *entry)
{
    int64_t number = 0;
    if (entry)
        return sl_parse_int(sl_json_str(entry, "step"), &number) && number > 0 ? (size_t)number : 0;
    size_t wave = appset_wave_of(strategy, sl_json_at(app, "metadata", "labels"), 0);
    return wave == APPSET_NO_WAVE ? 0 : wave + 1;
}

/* Returns the node of an Application that counts for the set and is not Healthy, or NULL. */
static const json_t *add_waves(sl_pass *pass, json_t *root, const sl_object *set)
{
    const json_t *release = sl_json_at(set->json, "status", "release");
    const json_t *steps = sl_json_at(release, "steps");
    json_t **waves = SL_NEW(pass->arena, json_t *, json_array_size(steps));
    SL_JSON_EACH (step, steps)
        waves[step_index] = sl_node_add(
            pass, root,
            (sl_node_text){
                "Wave", sl_sprintf(pass, "%zu", step_index + 1), wave_phase(release, step),
                sl_sprintf(pass, "%" PRId64 " of %" PRId64 " healthy", sl_json_int(step, "healthy"),
                           sl_json_int(step, "applications"))});

    json_t *entries = sl_pack(pass, "{}");
    SL_JSON_EACH (entry, sl_json_at(set->json, "status", "applicationStatus"))
        json_object_set(entries, sl_or(sl_json_str(entry, "application"), ""), entry);
    appset_strategy strategy = appset_strategy_parse(
        sl_field_root(pass->arena, sl_json_at(set->json, "spec", "strategy")));
    sl_objects apps = sl_owned(pass, set, &sl_kind_application);
    const json_t *unhealthy = NULL;
    SL_EACH (app, apps) {
        const json_t *entry = json_object_get(entries, app->ref.name);
        size_t number = wave_number(&strategy, app->json, entry);
        bool in_wave = number >= 1 && number <= json_array_size(steps);
        json_t *node = add_member(pass, in_wave ? waves[number - 1] : root, app->json, entry,
                                  apps.count <= FEW_APPS);
        if (!unhealthy && (in_wave || !release) &&
            !sl_equal(sl_json_str(node, "phase"), "Healthy") && !is_left_out(pass, app->json))
            unhealthy = node;
    }

    sl_objects runs = {0};
    if (!sl_unwatchable(pass, (sl_ref){NULL, &sl_kind_analysis_run, set->ref.namespace}))
        runs = sl_owned_unparsed(pass, set, &sl_kind_analysis_run);
    SL_JSON_EACH (step, steps)
        add_gates(pass, waves[step_index], step, runs);
    return unhealthy;
}

static const char *versions_of(sl_pass *pass, const json_t *release)
{
    sl_strings versions = {0};
    SL_JSON_EACH (version, sl_json_at(release, "versions"))
        *SL_PUSH(pass->arena, versions) =
            revision_text(pass, sl_json_str(version, "revision"), version);
    return sl_join(pass->arena, versions, ", ");
}

static sl_node_text set_text(sl_pass *pass, const json_t *set)
{
    const json_t *release = sl_json_at(set, "status", "release");
    const json_t *error = sl_condition_that_is(set, "ErrorOccurred", "True");
    const json_t *health = sl_json_at(set, "status", "health");
    sl_node_text text = {.phase = sl_json_str(release, "phase"),
                         versions_of(pass, release),
                         sl_json_str(release, "message")};
    /* Without a release, or once it has finished, a set is as well as its worst app. An older
     * controller stores no health, and then the apps themselves decide. */
    if (!release && !health) {
        text.phase = sl_condition_that_is(set, "ResourcesUpToDate", "True") ? "Healthy" : NULL;
    } else if (!release || (health && sl_equal(text.phase, "Healthy"))) {
        text.phase = sl_json_str(health, "status");
        if (!release || !sl_equal(text.phase, "Healthy"))
            text.message = sl_json_str(health, "message");
    }

    const char *stable = versions_of(pass, sl_json_at(release, "stable"));
    if (*stable && !sl_equal(stable, text.detail))
        text.detail = sl_sprintf(pass, "%s (stable: %s)", text.detail, stable);
    if (sl_json_int(set, "status", "observedGeneration") < sl_generation(set))
        return (sl_node_text){.detail = text.detail, SL_UNSEEN_CHANGE};
    if (error)
        return (sl_node_text){.phase = "Error", text.detail, sl_json_str(error, "message")};
    if (sl_json_bool(release, "retry") && !sl_equal(text.phase, "RollingBack"))
        return (sl_node_text){.detail = text.detail, "a retry is about to begin"};
    if (sl_json_at(release, "rollbackTo"))
        return (sl_node_text){.detail = text.detail, "a rollback is about to begin"};
    return text;
}

json_t *sl_status_tree_set(sl_pass *pass, const sl_object *set, bool deep)
{
    json_t *node = sl_node_for(pass, NULL, set->json, set_text(pass, set->json));
    sl_node_set_promotion(node, sl_appset_promotion_due(pass->arena, set->json));
    if (deep) {
        add_charts(pass, node, set->json);
        overrule_healthy(pass, node, add_waves(pass, node, set));
    }
    const json_t *release = sl_json_at(set->json, "status", "release");
    if (!release || sl_json_int(release, "generation") >= sl_generation(set->json))
        conclude(node, SL_STRINGS("Degraded", "Halted", "RolledBack"));
    return node;
}
