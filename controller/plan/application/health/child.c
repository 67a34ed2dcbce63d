/* The health of an Application or a set that an Application deploys. Its own status.health is about
 * what it ran before, until it has synced its present spec. */
#include "api/argo.h"
#include "api/meta.h"
#include "base/text.h"
#include "plan/application/health/check.h"
#include "plan/source/normal_form.h"
#include "plan/source/operation.h"

static bool same_sources(const json_t *a, const json_t *b)
{
    return sl_same_normal_form(sl_sources_in(a), sl_sources_in(b));
}

bool app_child_has_read_its_spec(const json_t *application)
{
    const json_t *spec = sl_json_at(application, "spec");
    const json_t *compared = sl_json_at(application, "status", "sync", "comparedTo");
    return compared && same_sources(compared, spec) &&
           sl_equal(sl_json_str(compared, "destination", "namespace"),
                    sl_json_str(spec, "destination", "namespace"));
}

/* The sources and revisions of the last sync, which has no result if it could not be tried. */
static const json_t *last_sync(const json_t *application)
{
    const json_t *state = sl_json_at(application, "status", "operationState");
    const json_t *result = sl_json_at(state, "syncResult");
    return result ? result : sl_json_at(state, "operation", "sync");
}

static bool has_tried_its_revision(const json_t *application)
{
    const json_t *tried = last_sync(application), *sync = sl_json_at(application, "status", "sync");
    return tried && same_sources(tried, sl_json_at(application, "spec")) &&
           sl_equal(sl_json_str(tried, "revision"), sl_json_str(sync, "revision")) &&
           sl_json_equal(sl_json_at(tried, "revisions"), sl_json_at(sync, "revisions"));
}

/* What has only left the source starts no sync, unless the policy prunes. */
static bool has_changes_to_sync(const json_t *application)
{
    const json_t *resources = sl_json_at(application, "status", "resources");
    bool prunes = sl_json_bool(application, "spec", "syncPolicy", "automated", "prune");
    SL_JSON_EACH (entry, resources)
        if (sl_equal(sl_json_str(entry, "status"), "OutOfSync") &&
            (prunes || !sl_json_bool(entry, "requiresPruning")))
            return true;
    return json_array_size(resources) == 0;
}

/* A source that cannot be read says nothing against what was synced from it before. */
static const json_t *blocking_error(const json_t *application)
{
    const json_t *invalid = sl_condition(application, "InvalidSpecError");
    bool was_synced = same_sources(last_sync(application), sl_json_at(application, "spec"));
    return invalid || was_synced ? invalid : sl_condition(application, "ComparisonError");
}

static app_health of_sync(sl_arena *arena, const json_t *application)
{
    const json_t *state = sl_json_at(application, "status", "operationState");
    const char *sync = sl_json_str(application, "status", "sync", "status");
    bool automated = sl_sync_is_automated(sl_json_at(application, "spec"));
    bool tried = has_tried_its_revision(application);
    if (!sl_equal(sync, "Synced") && !sl_equal(sync, "OutOfSync"))
        return (app_health){APP_HEALTH_NONE};
    if (tried && sl_one_of(sl_json_str(state, "phase"), SL_STRINGS("Failed", "Error")))
        return (app_health){
            APP_DEGRADED,
            sl_arena_format(arena, "its sync failed: %s",
                            sl_or(sl_json_str(state, "message"), "no reason given")),
            .may_be_stale = true};
    if (sl_equal(sync, "Synced") || tried)
        return (app_health){APP_HEALTH_NONE};
    if (automated && has_changes_to_sync(application)) {
        const json_t *window = sl_condition(application, "SyncWindowWarning");
        const json_t *error = sl_condition(application, "SyncError");
        return error    ? app_passing_fault(sl_json_str(error, "message"))
               : window ? app_health_because(APP_SUSPENDED, window)
                        : (app_health){APP_PROGRESSING, "it is about to sync"};
    }
    return !state && sl_equal(sl_json_str(application, "status", "health", "status"), "Missing")
               ? (app_health){APP_SUSPENDED, sl_arena_format(arena,
                                                             "it has not been synced. To sync it: "
                                                             "sluice sync application/%s -n %s",
                                                             sl_or(sl_name(application), ""),
                                                             sl_or(sl_namespace(application), ""))}
               : (app_health){APP_HEALTH_NONE};
}

app_health app_check_application(sl_arena *arena, const json_t *object)
{
    const json_t *state = sl_json_at(object, "status", "operationState");
    const json_t *health = sl_json_at(object, "status", "health");
    const json_t *error = blocking_error(object);
    if (sl_equal(sl_annotation(object, SL_ARGOCD "skip-reconcile"), "true"))
        return (app_health){APP_HEALTH_NONE};
    if (error)
        return app_passing_fault(sl_json_str(error, "message"));
    if (!app_child_has_read_its_spec(object))
        return APP_UNSEEN_SPEC;
    if (sl_json_at(object, "operation") ||
        sl_one_of(sl_json_str(state, "phase"), SL_STRINGS("Running", "Terminating")))
        return (app_health){APP_PROGRESSING, "it is syncing"};

    app_health sync = of_sync(arena, object);
    if (sync.status != APP_HEALTH_NONE)
        return sync;
    app_health_status status = app_health_named(sl_json_str(health, "status"));
    if (status == APP_HEALTH_NONE || status == APP_MISSING)
        return (app_health){APP_PROGRESSING,
                            sl_or(sl_json_str(health, "message"), "its objects are not all there")};
    return app_health_because(status, health);
}

/* A set's status.health is that of its release or of its worst Application, in more words than an
 * object's. Its other conditions, such as InvalidRolloutConfig, are only advice. */
app_health app_check_application_set(sl_arena *arena, const json_t *object)
{
    (void)arena;
    const json_t *observed = sl_json_at(object, "status", "observedGeneration");
    const json_t *health = sl_json_at(object, "status", "health");
    const json_t *error = sl_condition_that_is(object, "ErrorOccurred", "True");
    const json_t *releasing = sl_condition_that_is(object, "RolloutProgressing", "True");
    if (observed && app_generation_is_behind(observed, sl_generation(object)))
        return APP_UNSEEN_SPEC;
    if (!error)
        error = sl_condition_that_is(object, "ResourcesUpToDate", "False");
    if (error)
        return app_passing_fault(sl_json_str(error, "message"));

    const char *word = sl_json_str(health, "status");
    if (!word && releasing)
        return app_health_because(APP_PROGRESSING, releasing);
    /* OutOfSync is said of Applications that are healthy. */
    if (!word || sl_equal(word, "OutOfSync"))
        return (app_health){APP_HEALTH_NONE};
    bool is_shared = sl_one_of(word, SL_STRINGS("Healthy", "Suspended", "Degraded"));
    return app_health_because(is_shared ? app_health_named(word) : APP_PROGRESSING, health);
}
