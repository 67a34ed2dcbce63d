/* The set's status. */
#include <string.h>

#include "api/meta.h"
#include "base/clock.h"
#include "base/text.h"
#include "plan/appset/run.h"

#define MAX_LIST_BYTES (512 * SL_KIB) /* etcd takes 1.5 MiB, and the spec needs its share */
#define ENTRY_OVERHEAD_BYTES 150
#define MAX_MESSAGE_BYTES 2048

/* A large status is costly to write, so mere news of Applications is saved up for this long for
 * each of them. That keeps the cost of a release in proportion to the set's size. */
#define PROGRESS_DELAY_MS_EACH 2
#define SMALL_SET 25
#define LARGE_SET 100
#define WRITTEN_AT "statusWrittenAt"

static const char *const states[] = {"Waiting", "Pending", "Progressing", "Healthy"};

/* ---- applicationStatus. */

void appset_load_previous_status(appset_run *run)
{
    const json_t *list = sl_json_at(run->pass->self->json, "status", "applicationStatus");
    size_t next = 0;
    SL_EACH (member, run->members) {
        const json_t *entry;
        int order = -1;
        while ((entry = json_array_get(list, next)) &&
               (order = strcmp(sl_or(sl_json_str(entry, "application"), ""), (*member)->name)) < 0)
            next++;
        (*member)->before = order == 0 ? entry : NULL;
    }
}

static const char *message_of(const appset_run *run, const appset_app *member)
{
    if (member->verdict.why || member->verdict.state == APPSET_STATE_HEALTHY)
        return sl_or(member->verdict.why, "");
    return run->release.phase == APPSET_PHASE_HALTED ? "the release has halted"
                                                     : "waiting for its turn";
}

static int64_t generation_of(const appset_run *run, const appset_app *member)
{
    const appset_release *release = &run->release;
    uint64_t spec = member->observed->spec;
    if (member->released && spec == member->released->spec && !appset_reversed(release))
        return release->current.generation;
    if (member->stable && spec == member->stable->spec)
        return release->stable.generation;
    return sl_json_int(member->before, "observedGeneration");
}

static json_t *entry_of(const appset_run *run, const appset_app *member)
{
    sl_pass *pass = run->pass;
    const char *state = states[member->verdict.state];
    const char *since = sl_json_str(member->before, "lastTransitionTime");
    if (!since || !sl_equal(state, sl_json_str(member->before, "status")))
        since = sl_sprintf(pass, "%s", sl_time_format(pass->now_ms).text);
    json_t *revisions = json_array();
    sl_strings ids = sl_split(pass->arena, member->target ? member->target->text : NULL, ',');
    SL_EACH (id, ids)
        json_array_append_new(revisions, json_string(*id));

    json_t *entry = json_pack(
        "{s:s, s:s, s:s, s:o, s:s, s:o}", "application", member->name, "status", state, "step",
        member->wave == APPSET_NO_WAVE ? "-1" : sl_sprintf(pass, "%zu", member->wave + 1),
        "message", sl_json_text(message_of(run, member)), "lastTransitionTime", since,
        "targetRevisions", revisions);
    if (run->strategy.staging == APPSET_STAGES_SPECS)
        sl_json_set_int(entry, "observedGeneration", generation_of(run, member));
    return entry;
}

/* Each wave and each slot waits for a write of the status, which takes as long as it is large. So
 * while a large set is at work, it leaves out those that are done or only wait for their turn.
 * RollingUpdate cannot: its entries are the only record of each Application's generation. */
static bool is_worth_listing(const appset_run *run, const appset_app *member)
{
    const appset_verdict *verdict = &member->verdict;
    bool at_work = appset_moving(&run->release) && run->release.phase != APPSET_PHASE_PAUSED;
    bool idle = verdict->state == APPSET_STATE_HEALTHY ||
                (verdict->state == APPSET_STATE_WAITING && verdict->due);
    bool brief = run->members.count > LARGE_SET && run->strategy.staging != APPSET_STAGES_SPECS;
    return !member->observed->deleting && !(idle && at_work && brief);
}

static json_t *application_list(const appset_run *run)
{
    /* When not all fit, Pending ones come first: they are the record of maxUpdate's slots. */
    static const appset_state by_interest[] = {APPSET_STATE_PENDING, APPSET_STATE_PROGRESSING,
                                               APPSET_STATE_WAITING, APPSET_STATE_HEALTHY};
    bool *fits = SL_NEW(run->pass->arena, bool, run->members.count + 1);
    size_t bytes = 0;
    for (size_t rank = 0; rank < SL_COUNT(by_interest); rank++)
        for (size_t i = 0; i < run->members.count; i++) {
            const appset_app *member = run->members.items[i];
            if (member->verdict.state != by_interest[rank] || !is_worth_listing(run, member))
                continue;
            bytes += ENTRY_OVERHEAD_BYTES + strlen(member->name) + strlen(message_of(run, member)) +
                     (member->target ? member->target->record_offset : 0);
            fits[i] = bytes <= MAX_LIST_BYTES;
        }

    json_t *list = sl_pack(run->pass, "[]");
    for (size_t i = 0; i < run->members.count; i++)
        if (fits[i])
            json_array_append_new(list, entry_of(run, run->members.items[i]));
    return list;
}

/* ---- Conditions. */

static void add_condition(const appset_run *run, json_t *list, const char *type, bool holds,
                          const char *reason, const char *message)
{
    sl_pass *pass = run->pass;
    const json_t *before = sl_condition(pass->self->json, type);
    const char *status = holds ? "True" : "False",
               *since = sl_json_str(before, "lastTransitionTime");
    if (!since || !sl_equal(status, sl_json_str(before, "status")))
        since = sl_sprintf(pass, "%s", sl_time_format(pass->now_ms).text);
    json_array_append_new(list, json_pack("{s:s, s:s, s:s, s:s, s:s}", "type", type, "status",
                                          status, "reason", reason, "message",
                                          sl_arena_clip(pass->arena, message, MAX_MESSAGE_BYTES),
                                          "lastTransitionTime", since));
}

/* What is allowed, but is seldom meant. */
static const char *find_warning(const appset_run *run)
{
    SL_EACH (each, run->members) {
        const appset_app *member = *each;
        if (member->desired->wave == APPSET_NO_WAVE)
            return sl_sprintf(run->pass, "no step selects %s, so no wave waits for it",
                              member->name);
        if (member->desired->in_two_waves)
            return sl_sprintf(run->pass, "two steps select %s; it belongs to the first",
                              member->name);
        if (member->desired->follows_moving_revision)
            return sl_sprintf(
                run->pass,
                "%s follows a branch or a range. RollingUpdate stages only specs, so new "
                "commits and versions reach every wave at once; RollingSync stages them",
                member->name);
    }
    for (size_t wave = 0; run->up_to_date && wave < run->strategy.waves.count; wave++)
        if (run->waves[wave].count == 0)
            return sl_sprintf(run->pass, "step %zu selects no Application", wave + 1);
    return NULL;
}

static void add_release_conditions(const appset_run *run, json_t *list)
{
    const appset_release *release = &run->release;
    bool invalid = sl_equal(run->error.reason, "ApplicationSetRolloutError");
    const char *warning = invalid ? run->error.message : NULL;
    if (!invalid && run->generated && run->spec.strategy.waves.count > 0)
        warning = find_warning(run);
    if (warning || release->phase != APPSET_PHASE_NONE)
        add_condition(run, list, "InvalidRolloutConfig", warning != NULL,
                      warning ? "ApplicationSetInvalidRolloutConfig"
                              : "ApplicationSetValidRolloutConfig",
                      sl_or(warning, "the steps are valid"));
    if (release->phase == APPSET_PHASE_NONE)
        return;

    bool moving = appset_moving(release);
    const char *reason = moving             ? "ApplicationSetModified"
                         : release->failure ? appset_phase_name(release->phase)
                                            : "ApplicationSetRolloutComplete";
    add_condition(run, list, "RolloutProgressing", moving, reason, release->message);
}

static json_t *conditions(const appset_run *run)
{
    const appset_error *error = &run->error;
    const char *words = sl_or(error->message, "all Applications are generated");
    json_t *list = sl_pack(run->pass, "[]");
    add_condition(run, list, "ErrorOccurred", error->reason != NULL,
                  sl_or(error->reason, "ApplicationSetUpToDate"), words);
    add_condition(run, list, "ParametersGenerated", run->generated,
                  run->generated ? "ParametersGenerated" : "ErrorOccurred",
                  run->generated ? "the generators have run" : words);
    add_condition(run, list, "ResourcesUpToDate", !error->reason,
                  error->reason ? "ErrorOccurred" : "ApplicationSetUpToDate", words);
    add_release_conditions(run, list);
    return list;
}

/* ---- The write. */

static json_t *without_progress(sl_pass *pass, const json_t *release)
{
    json_t *rest = sl_keep(pass, json_deep_copy(release));
    json_object_del(rest, "message");
    SL_JSON_EACH (wave, sl_json_at(rest, "steps")) {
        json_object_del(wave, "applications");
        json_object_del(wave, "healthy");
    }
    return rest;
}

/* Whether the pass has decided something that must be on record. */
static bool has_decided(const appset_run *run, const json_t *release)
{
    sl_pass *pass = run->pass;
    SL_EACH (member, run->members)
        if ((*member)->action == APPSET_DELIVER &&
            !sl_equal(sl_json_str((*member)->before, "status"), "Pending"))
            return true;
    const json_t *before = sl_json_at(pass->self->json, "status", "release");
    return !sl_json_equal(without_progress(pass, before), without_progress(pass, release));
}

static bool progress_update_can_wait(const appset_run *run)
{
    if (run->waiting && !run->error.reason)
        return true;
    int64_t delay_ms = PROGRESS_DELAY_MS_EACH * (int64_t)run->members.count;
    return run->members.count > SMALL_SET &&
           !sl_wait_until(run->pass, sl_json_int(run->pass->memo, WRITTEN_AT) + delay_ms);
}

static void explain(appset_run *run)
{
    appset_release *release = &run->release;
    if (run->pass->refusal)
        appset_set_error(run, "UpdateApplicationError", "%s", run->pass->refusal);
    if (!run->waves && run->error.message)
        release->message = run->error.message;
    else if (run->error.message)
        release->message = sl_sprintf(run->pass, "%s; %s", run->error.message, release->message);
    if (run->gate_error)
        release->message = sl_sprintf(run->pass, "%s; %s", release->message, run->gate_error);
}

void appset_write_status(appset_run *run)
{
    sl_pass *pass = run->pass;
    explain(run);
    json_t *release = appset_release_json(pass->arena, &run->release);
    if (!has_decided(run, release) && progress_update_can_wait(run))
        return;

    json_t *status = sl_pack(pass, "{}");
    sl_json_set_int(status, "observedGeneration", sl_generation(pass->self->json));
    sl_json_set_int(status, "resourcesCount", (int64_t)run->members.count);
    sl_json_set(status, "conditions", conditions(run));
    sl_json_set(status, "release", release);
    sl_json_set(status, "applicationStatus", run->waves ? application_list(run) : NULL);

    size_t writes = pass->writes.count;
    sl_set_status(pass, status);
    if (pass->writes.count > writes)
        sl_json_set_int(pass->memo, WRITTEN_AT, pass->now_ms);
}
