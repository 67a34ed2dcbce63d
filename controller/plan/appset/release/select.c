#include "plan/appset/release/select.h"

#include "api/meta.h"
#include "base/text.h"
#include "domain/rolled_back.h"
#include "plan/appset/release/state.h"
#include "plan/source/resolve.h"
#include "plan/step/cleanup.h"

#define MAX_VERSIONS 20

/* ---- Snapshots of what the set describes, and of what its Applications run. */

/* A release stays the same one when Applications are only taken out of it. With `may_add`, it also
 * does when Applications are added. */
static bool describes(const appset_inputs *in, const appset_snapshot *snapshot, bool may_add)
{
    if (!snapshot || snapshot->strategy.shape != in->spec.strategy.shape)
        return false;
    SL_EACH (app, in->apps) {
        const appset_entry *entry = appset_entry_of(snapshot, app->name);
        if (!app->revisions || (!entry && may_add))
            continue;
        if (!entry || entry->spec != app->desired->spec || entry->wave != app->desired->wave)
            return false;
        appset_content now = appset_content_of(app->desired->sources, *app->revisions);
        /* A release that was stored before there were pins is still that release. */
        if (now.digests != entry->content.digests)
            now = appset_content_of(app->desired->sources,
                                    sl_revisions_without_pins(in->pass->arena, *app->revisions));
        if (now.revisions != entry->content.revisions || now.digests != entry->content.digests)
            return false;
    }
    return true;
}

static appset_release_ref ref_of(sl_pass *pass, const appset_snapshot *snapshot)
{
    json_t *versions = sl_pack(pass, "[]");
    SL_EACH (entry, snapshot->entries) {
        json_t *own = appset_entry_versions(pass->arena, entry);
        SL_JSON_EACH (version, own) {
            bool known = false;
            SL_JSON_EACH (other, versions)
                known |= json_equal(version, other);
            if (!known && json_array_size(versions) < MAX_VERSIONS)
                json_array_append(versions, version);
        }
    }
    return (appset_release_ref){snapshot->id, .versions = versions};
}

static json_t *desired_records(const appset_inputs *in)
{
    sl_pass *pass = in->pass;
    json_t *records = sl_pack(pass, "{}");
    SL_EACH (app, in->apps) {
        if (!app->revisions)
            continue;
        json_t *manifest = appset_desired_manifest(pass, &in->spec, app->generated_json, app->live);
        json_object_set(records, app->name,
                        appset_record_new(pass->arena, app->desired->wave,
                                          sl_json_at(manifest, "spec"), *app->revisions));
    }
    return records;
}

/* What an Application runs now; NULL if it has never been synced. */
static json_t *running_record(const appset_inputs *in, const appset_app *app)
{
    sl_arena *arena = in->pass->arena;
    json_t *live = sl_parsed(in->pass, app->live);
    json_t *spec = sl_arena_json(arena, json_deep_copy(sl_json_ensure(live, "spec")));
    if (in->spec.strategy.staging == APPSET_STAGES_SPECS)
        return appset_record_new(arena, app->desired->wave, spec, (sl_revisions){0});

    json_t *sync = appset_last_sync(arena, live, false);
    /* Objects that outlived an earlier Application may be on a release that failed. */
    bool proven = app->observed->operation.started_ms || app->observed->health == APPSET_HEALTHY;
    if (app->observed->in_sync && app->observed->compared.revisions && proven)
        sync = appset_compared_sync(arena, live);
    else if (!sync)
        sync = appset_last_in_history(arena, live);
    sl_sources sources = sl_sources_parse(sl_field_root(arena, sl_json_at(sync, "sync")));
    sl_revisions revisions = appset_revisions_of(arena, sync);
    if (sources.count == 0 || revisions.count == 0)
        return NULL;
    sl_sources_write(spec, sources);
    appset_hold_automation(spec);
    return appset_record_new(arena, app->desired->wave, spec, revisions);
}

/* On first adoption, records what the Applications run now as the stable release. */
static appset_release_ref adopt(const appset_inputs *in, appset_selection *selected,
                                const json_t *desired)
{
    sl_pass *pass = in->pass;
    json_t *records = sl_pack(pass, "{}");
    SL_EACH (app, in->apps)
        if (app->live && !appset_app_error(app))
            sl_json_set(records, app->name, running_record(in, app));
    if (json_object_size(records) == 0)
        return (appset_release_ref){0};
    selected->stable = json_equal(records, desired)
                           ? selected->snapshot
                           : appset_snapshot_make(pass, in->spec.strategy.json, records);
    appset_release_ref ref = ref_of(pass, selected->stable);
    ref.finished_ms = pass->now_ms;
    return ref;
}

/* ---- Events. */

static void transition(const appset_inputs *in, appset_selection *selected, appset_event event)
{
    event.at_ms = in->pass->now_ms;
    appset_release_transition(in->pass->arena, &selected->release, event);
}

static void begin_attempt(const appset_inputs *in, appset_selection *selected, appset_event event,
                          const char *reason)
{
    appset_gates_retire(in->pass, &selected->release, reason, &selected->runners);
    if (selected->release.requests.retry)
        appset_lift_refusal(in->pass->arena, &selected->release, selected->snapshot);
    transition(in, selected, event);
    selected->just_begun = true;
}

static void roll_back(const appset_inputs *in, appset_selection *selected,
                      appset_release_ref target, const char *cause)
{
    transition(in, selected,
               (appset_event){APPSET_EVENT_ROLL_BACK, .release = target, .cause = cause,
                              .requested = true});
    selected->stable = appset_snapshot_find(in->pass, target.id);
}

/* A release that brings back what a person has rolled back ends in the pass that begins it. */
static void stop_if_refused(const appset_inputs *in, appset_selection *selected)
{
    sl_pass *pass = in->pass;
    const appset_release *release = &selected->release;
    if (!appset_refuses(pass->arena, release, selected->snapshot))
        return;
    const char *cause =
        sl_sprintf(pass, "%s is not released again, since a person has rolled it back",
                   sl_release_versions_text(pass->arena, release->current.versions));
    if (selected->stable && !appset_cannot_return_to(pass, selected->stable, selected->snapshot))
        roll_back(in, selected, release->stable, cause);
    else
        transition(in, selected, (appset_event){APPSET_EVENT_FAIL, .cause = cause});
}

static void begin_release(const appset_inputs *in, appset_selection *selected)
{
    json_t *records = desired_records(in);
    selected->snapshot = appset_snapshot_make(in->pass, in->spec.strategy.json, records);
    /* Someone has only deleted the snapshot. The attempt goes on, with its commands. */
    if (sl_equal(selected->snapshot->id, selected->release.current.id))
        return;
    /* A rollback gets here only if its snapshot is gone, and so it cannot go on. */
    transition(in, selected, (appset_event){APPSET_EVENT_GIVE_UP});

    appset_event begin = {APPSET_EVENT_BEGIN, .release = ref_of(in->pass, selected->snapshot)};
    if (selected->release.phase == APPSET_PHASE_NONE)
        begin.adopted = adopt(in, selected, records);
    begin_attempt(in, selected, begin, "a newer release has begun");
    stop_if_refused(in, selected);
}

static void follow_the_spec(const appset_inputs *in, appset_selection *selected)
{
    appset_release *release = &selected->release;
    /* A new Application, as for a new cluster, must not bring back a release that was stopped. */
    bool stays_stopped = appset_has_stopped(release) && !release->requests.retry;
    if (!describes(in, in->snapshot, stays_stopped)) {
        /* An abort that has yet to be carried out is meant for the current release. */
        bool may_begin =
            appset_release_accepts(release, APPSET_EVENT_BEGIN) && !release->requests.abort;
        if (in->snapshot && !may_begin)
            return;
        begin_release(in, selected);
    } else if (release->requests.retry && appset_release_accepts(release, APPSET_EVENT_RETRY)) {
        begin_attempt(in, selected, (appset_event){APPSET_EVENT_RETRY},
                      "the release is being retried");
    }
    selected->up_to_date = true;
    release->current.generation = sl_generation(in->pass->self->json);
    if (release->phase == APPSET_PHASE_HEALTHY)
        release->stable.generation = release->current.generation;
}

static void roll_back_on_request(const appset_inputs *in, appset_selection *selected)
{
    sl_pass *pass = in->pass;
    appset_release *release = &selected->release;
    const char *id = SL_TAKE(release->requests.rollback_to);
    sl_error why;
    if (appset_rollback_check(pass, release, id, &why) < 0 ||
        appset_rollback_check_snapshots(pass, release, id, &why) < 0) {
        sl_emit_event(pass, SL_WARNING, "RollbackRefused", "Cannot roll back to release %.64s: %s",
                      id, why.text);
        return;
    }
    const appset_release_ref *target = appset_history_find(release, id);
    appset_refuse_what_is_left(pass, release, target);
    roll_back(in, selected, *target, appset_describe_request(pass, release, target));
}

static void end_staging(const appset_inputs *in, appset_selection *selected)
{
    selected->snapshot = NULL;
    sl_pass *pass = in->pass;
    appset_release *release = &selected->release;
    const char *reason = "the set no longer has waves";
    appset_gates_close(pass, release, reason, &selected->runners);
    /* The release stays in the status for as long as it has clean-ups to make or to show. */
    if (release->retired.count == 0) {
        transition(in, selected, (appset_event){APPSET_EVENT_END});
        return;
    }
    const char *cleanups = sl_cleanups_describe(pass, appset_retired_entries(pass->arena, release));
    release->message = cleanups ? sl_sprintf(pass, "%s; %s", reason, cleanups) : reason;
}

appset_selection appset_select_release(const appset_inputs *in)
{
    appset_selection selected = {appset_release_copy(in->pass->arena, &in->stored), in->snapshot,
                                 in->stable};
    if (in->usable && in->spec.strategy.staging == APPSET_STAGES_NOTHING) {
        end_staging(in, &selected);
        return selected;
    }
    if (selected.release.requests.rollback_to)
        roll_back_on_request(in, &selected);
    if (in->resolved)
        follow_the_spec(in, &selected);
    if (selected.snapshot && selected.snapshot->strategy.waves.count == 0)
        selected.snapshot = NULL;
    return selected;
}
