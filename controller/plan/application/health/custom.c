/* The health of a kind that has no check of its own, by the conventions of Kubernetes APIs.
 *
 * Each convention gives a finding, and the worst stands. A word or a condition that no convention
 * explains gives none, so that an object which works never holds a release. */
#include "api/meta.h"
#include "base/text.h"
#include "plan/application/health/check.h"
#include "plan/application/health/words.h"

/* The conditions that sum up an object. Where it has several, each must be True. */
static const char *const summaries[] = {"Ready",     "Available",  "Healthy",
                                        "Succeeded", "Programmed", NULL};
/* Those whose False means that the spec is not in effect, even if the object is Ready. */
static const char *const verdicts[] = {"Synced", "Accepted",     "Admitted",
                                       "Valid",  "ResolvedRefs", NULL};

typedef struct examination {
    sl_arena *arena;
    const json_t *object;
    bool is_ready; /* by its Ready condition, which outweighs lesser signs */
    bool is_behind;
    app_health worst;
} examination;

static void find(examination *exam, app_health found)
{
    bool is_surer = found.status == exam->worst.status && found.grace_ms < exam->worst.grace_ms;
    if (found.status > exam->worst.status || is_surer)
        exam->worst = found;
}

static app_health by_tone(app_tone tone, const char *message)
{
    switch (tone) {
    case APP_TONE_GOOD:
        return (app_health){APP_HEALTHY};
    case APP_TONE_BUSY:
        return (app_health){APP_PROGRESSING, message};
    case APP_TONE_BAD:
        return app_passing_fault(message);
    case APP_TONE_FINAL:
        return (app_health){APP_DEGRADED, message};
    case APP_TONE_NONE:
        break;
    }
    return (app_health){APP_HEALTH_NONE};
}

/* ---- Conditions. */

static bool is_outdated(const examination *exam, const json_t *status_or_condition)
{
    const json_t *observed = sl_json_at(status_or_condition, "observedGeneration");
    return observed && app_generation_is_behind(observed, sl_generation(exam->object));
}

static bool is_true(const json_t *condition)
{
    return sl_equal(sl_json_str(condition, "status"), "True") || sl_json_bool(condition, "status");
}

static bool is_false(const json_t *condition)
{
    return sl_equal(sl_json_str(condition, "status"), "False") ||
           json_is_false(sl_json_at(condition, "status"));
}

static const char *said_by(sl_arena *arena, const json_t *condition)
{
    const char *status = is_true(condition) ? "True" : is_false(condition) ? "False" : "Unknown";
    return sl_or(
        app_health_because(APP_HEALTH_NONE, condition).message,
        sl_arena_format(arena, "%s is %s", sl_or(sl_json_str(condition, "type"), ""), status));
}

static bool wants_no_pods(const examination *exam)
{
    const json_t *replicas = sl_json_at(exam->object, "spec", "replicas");
    return json_is_integer(replicas) && json_integer_value(replicas) == 0;
}

/* Of a summary or a verdict that is not True. */
static app_tone tone_of_unmet(const examination *exam, const char *type, const json_t *condition)
{
    app_tone reason = app_tone_of(exam->arena, sl_json_str(condition, "reason"));
    if (sl_equal(type, "Available") && wants_no_pods(exam))
        return APP_TONE_NONE;
    if (!is_false(condition))
        return exam->is_ready ? APP_TONE_NONE : APP_TONE_BUSY;
    if (sl_equal(type, "Succeeded") && !exam->is_ready)
        return APP_TONE_FINAL;
    bool is_refusal = sl_one_of(type, verdicts) && reason != APP_TONE_BUSY;
    return is_refusal || reason >= APP_TONE_BAD ? APP_TONE_BAD : APP_TONE_BUSY;
}

/* Of any other condition. Many describe optional parts, or are left over from earlier attempts. */
static app_tone tone_of_detail(const examination *exam, const char *type, const json_t *condition)
{
    app_tone named = app_tone_of(exam->arena, type);
    if (is_true(condition) && sl_equal(type, "Stalled"))
        return APP_TONE_FINAL;
    if (is_true(condition) && sl_equal(type, "Reconciling"))
        return APP_TONE_BUSY;
    if (is_true(condition) && sl_equal(type, "Degraded"))
        return APP_TONE_BAD;
    if (exam->is_ready)
        return APP_TONE_NONE;
    app_tone reason = app_tone_of(exam->arena, sl_json_str(condition, "reason"));
    if (is_true(condition))
        return named >= APP_TONE_BAD && reason != APP_TONE_GOOD ? named : APP_TONE_NONE;
    return is_false(condition) && named < APP_TONE_BUSY && reason >= APP_TONE_BAD ? APP_TONE_BAD
                                                                                  : APP_TONE_NONE;
}

/* Some controllers append to the list, so the last condition of each type is the one in force. */
static json_t *by_type(sl_arena *arena, const json_t *conditions)
{
    json_t *latest = sl_arena_json(arena, json_object());
    SL_JSON_EACH (condition, conditions)
        json_object_set(latest, sl_or(sl_json_str(condition, "type"), ""), condition);
    return latest;
}

static void examine_conditions(examination *exam, json_t *conditions)
{
    const char *type;
    json_t *condition;
    json_object_foreach (conditions, type, condition) {
        bool is_main = sl_one_of(type, summaries) || sl_one_of(type, verdicts);
        if (is_outdated(exam, condition)) {
            /* Beside Ready, a controller may leave other conditions as they are. */
            exam->is_behind |=
                sl_equal(type, "Ready") || (is_main && !sl_json_at(conditions, "Ready"));
            continue;
        }
        app_tone tone = !is_main             ? tone_of_detail(exam, type, condition)
                        : is_true(condition) ? APP_TONE_GOOD
                                             : tone_of_unmet(exam, type, condition);
        find(exam, by_tone(tone, said_by(exam->arena, condition)));
    }
}

/* For an object that says nothing of itself as a whole, only of parts: "AllReplicasReady". Any one
 * part may be optional, but an object with no ready part is not up. */
static void examine_parts(examination *exam, json_t *conditions)
{
    const char *type;
    json_t *condition, *unready = NULL;
    json_object_foreach (conditions, type, condition) {
        if (!sl_ends_with(type, "Ready") || app_tone_of(exam->arena, type) != APP_TONE_GOOD)
            continue;
        if (is_true(condition))
            return;
        if (!unready && is_false(condition) && !is_outdated(exam, condition))
            unready = condition;
    }
    if (unready && !wants_no_pods(exam))
        find(exam, (app_health){APP_PROGRESSING, said_by(exam->arena, unready)});
}

/* ---- Phases and flags. */

static void examine_phase(examination *exam, const json_t *holder, const char *key)
{
    const char *phase = sl_json_str(holder, key);
    app_tone tone = app_tone_of(exam->arena, phase);
    if (exam->is_ready && tone == APP_TONE_BUSY)
        return;
    const char *cause = sl_or(sl_json_str(holder, "message"),
                              sl_or(sl_json_str(holder, "reason"), sl_json_str(holder, "error")));
    find(exam,
         by_tone(exam->is_ready ? SL_MIN(tone, APP_TONE_BAD) : tone,
                 phase && cause ? sl_arena_format(exam->arena, "%s: %s", phase, cause) : phase));
}

static void examine_fields(examination *exam, const json_t *status)
{
    for (const char *const *key = SL_STRINGS("phase", "state", "status", "health"); *key; key++)
        examine_phase(exam, status, *key);
    examine_phase(exam, sl_json_at(status, "health"), "status");
    for (const char *const *key = SL_STRINGS("ready", "healthy"); *key; key++)
        if (!exam->is_ready && json_is_boolean(sl_json_at(status, *key)))
            find(exam, sl_json_bool(status, *key)
                           ? (app_health){APP_HEALTHY}
                           : (app_health){APP_PROGRESSING,
                                          sl_arena_format(exam->arena, "it is not %s", *key)});
}

/* ---- Gateway API. A route has conditions for each parent, and a policy for each ancestor. */

static bool is_current(const examination *exam, const json_t *entry)
{
    SL_JSON_EACH (condition, sl_json_at(entry, "conditions"))
        if (!is_outdated(exam, condition))
            return true;
    return false;
}

/* An entry may outlive its parent's place in the spec, so only the current ones count. */
static void examine_parents(examination *exam, const json_t *entries, const char *ref_key)
{
    bool any_is_current = false;
    SL_JSON_EACH (entry, entries) {
        if (!is_current(exam, entry))
            continue;
        any_is_current = true;
        examination parent = {exam->arena, exam->object};
        examine_conditions(&parent, by_type(exam->arena, sl_json_at(entry, "conditions")));
        if (parent.worst.message)
            parent.worst.message = sl_arena_format(
                exam->arena, "%s: %s", sl_or(sl_json_str(entry, ref_key, "name"), "its parent"),
                parent.worst.message);
        find(exam, parent.worst);
    }
    exam->is_behind |= !any_is_current && sl_json_at(json_array_get(entries, 0), "conditions");
}

static bool has_answered(const examination *exam, const char *gateway)
{
    SL_JSON_EACH (entry, sl_json_at(exam->object, "status", "parents"))
        if (sl_equal(sl_json_str(entry, "parentRef", "name"), gateway) && is_current(exam, entry))
            return true;
    return false;
}

/* No controller writes anything for a Gateway that does not exist. */
static void examine_parent_refs(examination *exam)
{
    SL_JSON_EACH (ref, sl_json_at(exam->object, "spec", "parentRefs")) {
        const char *name = sl_or(sl_json_str(ref, "name"), "");
        if (sl_equal(sl_or(sl_json_str(ref, "kind"), "Gateway"), "Gateway") &&
            !has_answered(exam, name))
            find(exam,
                 (app_health){
                     APP_PROGRESSING,
                     sl_arena_format(exam->arena, "the Gateway %s has not accepted it yet", name)});
    }
}

/* A listener may wait long for its certificate, so it never makes its Gateway Degraded. */
static void examine_listeners(examination *exam)
{
    SL_JSON_EACH (listener, sl_json_at(exam->object, "status", "listeners")) {
        examination part = {exam->arena, exam->object};
        examine_conditions(&part, by_type(exam->arena, sl_json_at(listener, "conditions")));
        if (part.worst.status > APP_HEALTHY)
            find(exam, (app_health){APP_PROGRESSING,
                                    sl_arena_format(exam->arena, "the listener %s: %s",
                                                    sl_or(sl_json_str(listener, "name"), ""),
                                                    part.worst.message)});
    }
}

app_health app_check_custom(sl_arena *arena, const json_t *object)
{
    const json_t *status = sl_json_at(object, "status");
    json_t *conditions = by_type(arena, sl_json_at(status, "conditions"));
    examination exam = {arena, object, .is_ready = is_true(sl_json_at(conditions, "Ready"))};
    examine_conditions(&exam, conditions);
    /* A Ready that names its generation is kept up to date, so a phase is about something else. */
    if (!exam.is_ready || !sl_json_at(conditions, "Ready", "observedGeneration"))
        examine_fields(&exam, status);
    examine_parents(&exam, sl_json_at(status, "parents"), "parentRef");
    examine_parents(&exam, sl_json_at(status, "ancestors"), "ancestorRef");
    if (sl_skip_prefix(sl_json_str(object, "apiVersion"), "gateway.networking.k8s.io/")) {
        examine_parent_refs(&exam);
        examine_listeners(&exam);
    }
    if (exam.worst.status == APP_HEALTH_NONE)
        examine_parts(&exam, conditions);

    app_health health = exam.worst;
    health.may_be_stale = true;
    /* Some controllers raise status.observedGeneration only when they succeed. */
    bool is_fresh_news =
        health.status > APP_HEALTHY && sl_json_at(conditions, "Ready", "observedGeneration");
    if (exam.is_behind ||
        (health.status != APP_HEALTH_NONE && !is_fresh_news && is_outdated(&exam, status)))
        health = APP_UNSEEN_SPEC;
    bool is_paused =
        sl_json_bool(object, "spec", "suspend") || sl_json_bool(object, "spec", "paused");
    return health.status == APP_PROGRESSING && is_paused
               ? (app_health){APP_SUSPENDED, "it is paused"}
               : health;
}
