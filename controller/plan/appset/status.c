#include "plan/appset/status.h"

#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/health.h"
#include "plan/appset/release/messages.h"

#define MAX_LIST_BYTES (512 * SL_KIB) /* etcd takes 1.5 MiB, and the spec needs its share */
#define ENTRY_OVERHEAD_BYTES 150
#define MAX_MESSAGE_BYTES 2048

static const char *now_text(sl_pass *pass)
{
    return sl_sprintf(pass, "%s", sl_time_format(pass->now_ms).text);
}

/* ---- applicationStatus. */

/* The generation of the set whose spec the Application has. */
static int64_t generation_of(const appset_plan *plan, const appset_member *member)
{
    const appset_release *release = &plan->release;
    uint64_t spec = member->app->observed->spec;
    if (member->released && spec == member->released->spec && !appset_reversed(release))
        return release->current.generation;
    if (member->fallback && spec == member->fallback->spec)
        return appset_fallback(release)->generation;
    return member->app->listed.generation;
}

static json_t *entry_of(const appset_plan *plan, const appset_member *member)
{
    sl_pass *pass = plan->pass;
    const appset_listing *before = &member->app->listed;
    bool unchanged = before->since && before->state == member->verdict.state;
    json_t *revisions = json_array();
    sl_strings ids = sl_split(pass->arena, member->target ? member->target->revisions : NULL, ',');
    SL_EACH (id, ids)
        json_array_append_new(revisions, json_string(*id));

    json_t *entry = json_pack(
        "{s:s, s:s, s:s, s:o, s:s, s:o}", "application", member->app->name, "status",
        appset_state_name(member->verdict.state), "step",
        member->wave == APPSET_NO_WAVE ? "-1" : sl_sprintf(pass, "%zu", member->wave + 1),
        "message", sl_json_text(appset_describe_member(plan, member)), "lastTransitionTime",
        unchanged ? before->since : now_text(pass), "targetRevisions", revisions);
    if (plan->strategy.staging == APPSET_STAGES_SPECS)
        sl_json_set_int(entry, "observedGeneration", generation_of(plan, member));
    return entry;
}

/* When not all entries fit, those of Applications that are under way come first. */
static json_t *application_list(const appset_plan *plan)
{
    static const appset_state by_interest[] = {APPSET_STATE_PENDING, APPSET_STATE_PROGRESSING,
                                               APPSET_STATE_WAITING, APPSET_STATE_HEALTHY};
    bool *fits = SL_NEW(plan->pass->arena, bool, plan->members.count + 1);
    size_t bytes = 0;
    for (size_t rank = 0; rank < SL_COUNT(by_interest); rank++)
        for (size_t i = 0; i < plan->members.count; i++) {
            const appset_member *member = &plan->members.items[i];
            if (member->verdict.state != by_interest[rank] || member->app->observed->deleting)
                continue;
            bytes += ENTRY_OVERHEAD_BYTES + strlen(member->app->name) +
                     strlen(appset_describe_member(plan, member)) +
                     (member->target ? strlen(member->target->revisions) : 0);
            fits[i] = bytes <= MAX_LIST_BYTES;
        }

    json_t *list = sl_pack(plan->pass, "[]");
    for (size_t i = 0; i < plan->members.count; i++)
        if (fits[i])
            json_array_append_new(list, entry_of(plan, &plan->members.items[i]));
    return list;
}

/* ---- Conditions. */

static void add_condition(sl_pass *pass, json_t *list, const char *type, bool holds,
                          const char *reason, const char *message)
{
    const json_t *before = sl_condition(pass->self->json, type);
    const char *status = holds ? "True" : "False",
               *since = sl_json_str(before, "lastTransitionTime");
    if (!since || !sl_equal(status, sl_json_str(before, "status")))
        since = now_text(pass);
    json_array_append_new(list, json_pack("{s:s, s:s, s:s, s:s, s:s}", "type", type, "status",
                                          status, "reason", reason, "message",
                                          sl_arena_clip(pass->arena, message, MAX_MESSAGE_BYTES),
                                          "lastTransitionTime", since));
}

/* What is allowed, but is seldom meant. */
static const char *find_warning(const appset_plan *plan)
{
    sl_pass *pass = plan->pass;
    if (!plan->in->usable || plan->in->spec.strategy.waves.count == 0)
        return NULL;
    SL_EACH (app, plan->in->apps) {
        if (app->desired->wave == APPSET_NO_WAVE)
            return sl_sprintf(pass, "no wave selects %s, so no release waits for it", app->name);
        if (app->desired->in_two_waves)
            return sl_sprintf(pass, "two waves select %s; it belongs to the first", app->name);
        if (app->desired->follows_moving_revision)
            return sl_sprintf(
                pass,
                "%s follows a branch or a range. RollingUpdate stages only specs, so new "
                "commits and versions reach every wave at once; RollingSync stages them",
                app->name);
    }
    for (size_t wave = 0; plan->selected->up_to_date && wave < plan->strategy.waves.count; wave++)
        if (plan->waves[wave].count == 0)
            return sl_sprintf(pass, "wave %zu selects no Application", wave + 1);
    return NULL;
}

static void add_release_conditions(const appset_plan *plan, const appset_release *release,
                                   const appset_errors *errors, json_t *list)
{
    const char *warning = errors->kind == APPSET_ERROR_SPEC ? errors->message : find_warning(plan);
    if (warning || release->phase != APPSET_PHASE_NONE)
        add_condition(plan->pass, list, "InvalidRolloutConfig", warning != NULL,
                      warning ? "ApplicationSetInvalidRolloutConfig"
                              : "ApplicationSetValidRolloutConfig",
                      sl_or(warning, "the steps are valid"));
    if (release->phase == APPSET_PHASE_NONE)
        return;

    bool moving = appset_moving(release);
    const char *reason = moving                        ? "ApplicationSetModified"
                         : appset_has_stopped(release) ? appset_phase_name(release->phase)
                                                       : "ApplicationSetRolloutComplete";
    add_condition(plan->pass, list, "RolloutProgressing", moving, reason, release->message);
}

static json_t *conditions(const appset_plan *plan, const appset_release *release,
                          const appset_errors *errors)
{
    sl_pass *pass = plan->pass;
    bool failed = errors->kind != APPSET_ERROR_NONE, generated = plan->in->apps.generated;
    const char *words =
        sl_or(errors->message, generated ? "all Applications are generated" : "generating");
    json_t *list = sl_pack(pass, "[]");
    add_condition(pass, list, "ErrorOccurred", failed, appset_error_reason(errors->kind), words);
    add_condition(pass, list, "ParametersGenerated", generated,
                  generated ? "ParametersGenerated" : "ErrorOccurred",
                  generated ? "the generators have run" : words);
    add_condition(pass, list, "ResourcesUpToDate", !failed,
                  failed ? "ErrorOccurred" : "ApplicationSetUpToDate", words);
    add_release_conditions(plan, release, errors, list);
    return list;
}

/* ---- The write. */

/* A release without the members that only report on its Applications. */
static json_t *decisions_in(sl_pass *pass, const json_t *release)
{
    json_t *rest = sl_keep(pass, json_deep_copy(release));
    json_object_del(rest, "message");
    /* A slot that is freed late costs nothing, as each pass frees it again. */
    if (sl_json_at(rest, "slots"))
        json_object_set_new(rest, "slots", json_true());
    SL_JSON_EACH (wave, sl_json_at(rest, "steps")) {
        json_object_del(wave, "applications");
        json_object_del(wave, "healthy");
    }
    return rest;
}

/* Whether the pass has decided something that must be stored before it is acted on. */
static bool has_decided(const appset_plan *plan, const json_t *release)
{
    sl_pass *pass = plan->pass;
    SL_EACH (member, plan->members)
        if (member->action == APPSET_DELIVER && member->app->listed.state != APPSET_STATE_PENDING)
            return true;
    const json_t *before = sl_json_at(pass->self->json, "status", "release");
    return plan->took_slot ||
           !sl_json_equal(decisions_in(pass, before), decisions_in(pass, release));
}

/* Whether `sluice status --wait` could come to another end on this status than on the stored one.
 */
static bool changes_outcome(const json_t *set, const json_t *status, const appset_errors *errors)
{
    bool had_error = sl_condition_that_is(set, "ErrorOccurred", "True");
    return had_error != (errors->kind != APPSET_ERROR_NONE) ||
           sl_json_int(set, "status", "observedGeneration") != sl_generation(set) ||
           !sl_equal(sl_json_str(set, "status", "health", "status"),
                     sl_json_str(status, "health", "status"));
}

static const char *message_with_errors(const appset_plan *plan, const appset_errors *errors)
{
    const char *message = plan->release.message;
    if (errors->message)
        message = plan->waves ? sl_sprintf(plan->pass, "%s; %s", errors->message, message)
                              : errors->message;
    return plan->cleanups ? sl_sprintf(plan->pass, "%s; %s", message, plan->cleanups) : message;
}

void appset_write_status(const appset_plan *plan, appset_release release, appset_errors *errors)
{
    sl_pass *pass = plan->pass;
    if (pass->refusal)
        appset_set_error(errors, APPSET_ERROR_WRITE, "%s", pass->refusal);
    release.message = message_with_errors(plan, errors);
    json_t *release_json = appset_release_json(pass->arena, &release);
    bool decided = has_decided(plan, release_json);
    /* As after a restart: the stored status knows more than this pass does. */
    if (!decided && plan->in->waiting && errors->kind == APPSET_ERROR_NONE)
        return;

    json_t *status = sl_pack(pass, "{}");
    sl_json_set_int(status, "observedGeneration", sl_generation(pass->self->json));
    sl_json_set_int(status, "resourcesCount", (int64_t)plan->members.count);
    sl_json_set(status, "conditions", conditions(plan, &release, errors));
    sl_json_set(status, "health", appset_health_json(plan));
    sl_json_set(status, "release", release_json);
    sl_json_set(status, "history", appset_history_json(pass->arena, &release));
    sl_json_set(status, "applicationStatus", plan->waves ? application_list(plan) : NULL);
    sl_set_status_debounced(pass, status,
                            !decided && !changes_outcome(pass->self->json, status, errors));
}
