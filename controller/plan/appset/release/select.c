/* Which release is the current one. */
#include <inttypes.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/appset/generate/refresh.h"
#include "plan/appset/run.h"

#define MAX_VERSIONS 20

/* ---- What the set describes now. */

static const sl_revisions *resolve_origin(appset_run *run, appset_app *member)
{
    sl_pass *pass = run->pass;
    sl_field *field =
        sl_field_at(sl_field_root(pass->arena, appset_desired_manifest(run, member)), "spec");
    sl_sources sources = sl_sources_parse(field);
    sl_revisions *revisions = SL_NEW(pass->arena, sl_revisions, 1);
    sl_project project;
    sl_error why;
    int r = sl_field_check(field, &why);
    if (r == 0)
        r = sl_project_read(pass, sl_project_name(field->value), pass->self->ref.namespace,
                            &project, &why);
    if (r == 0)
        r = sl_sources_resolve(pass, sources, &project, appset_refresh_since(pass), revisions,
                               &why);
    if (r == -EINPROGRESS)
        run->waiting = true;
    else if (r < 0 && !member->left_out)
        appset_set_error(run, "SourceResolutionError", "%s: %s", member->name, why.text);
    return r == 0 ? revisions : NULL;
}

/* `origins` has the first member of each. */
static const sl_revisions *resolve_once(appset_run *run, appset_app *member, sl_map *origins)
{
    const char *key =
        sl_sprintf(run->pass, "%" PRIx64 " %d", member->desired->origin, member->left_out);
    const appset_app *first = sl_map_get(origins, key);
    if (first)
        return first->revisions;
    sl_map_put(origins, key, member);
    return resolve_origin(run, member);
}

/* Whether the revisions of all that count are known. Most members share their origin. */
static bool resolve(appset_run *run)
{
    static const sl_revisions unpinned = {0};
    sl_map origins = {0};
    const appset_app *last = NULL;
    bool complete = true;
    SL_EACH (each, run->members) {
        appset_app *member = *each;
        if (run->spec.strategy.staging == APPSET_STAGES_SPECS) {
            member->revisions = &unpinned;
            continue;
        }
        bool like_last = last && last->desired->origin == member->desired->origin &&
                         last->left_out == member->left_out;
        member->revisions = like_last ? last->revisions : resolve_once(run, member, &origins);
        last = member;
        complete &= member->revisions || member->left_out;
    }
    sl_map_done(&origins, NULL);
    return complete && !run->waiting;
}

/* A release stays the same one when Applications are only taken out of it. */
static bool describes(const appset_run *run, const appset_snapshot *snapshot)
{
    if (!snapshot || snapshot->strategy.shape != run->spec.strategy.shape)
        return false;
    SL_EACH (each, run->members) {
        const appset_app *member = *each;
        if (!member->revisions)
            continue;
        const appset_entry *entry = appset_entry_of(snapshot, member->name);
        if (!entry || entry->spec != member->desired->spec || entry->wave != member->desired->wave)
            return false;
        appset_content now = appset_content_of(member->desired->sources, *member->revisions);
        if (now.revisions != entry->content.revisions || now.digests != entry->content.digests)
            return false;
    }
    return true;
}

/* ---- Making snapshots. */

static appset_release_ref release_ref_of(sl_pass *pass, const appset_snapshot *snapshot)
{
    json_t *versions = sl_pack(pass, "[]");
    for (const char *name = NULL; (name = appset_snapshot_next(snapshot, name));) {
        json_t *own = appset_entry_versions(pass->arena, appset_entry_of(snapshot, name));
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

static json_t *desired_records(appset_run *run)
{
    json_t *records = sl_pack(run->pass, "{}");
    SL_EACH (each, run->members) {
        appset_app *member = *each;
        if (member->revisions)
            json_object_set(
                records, member->name,
                appset_record_new(run->pass->arena, member->desired->wave,
                                  sl_json_at(appset_desired_manifest(run, member), "spec"),
                                  *member->revisions));
    }
    return records;
}

/* What a member that the set has just met runs; NULL if it has never been synced. */
static json_t *adopted_record(appset_run *run, const appset_app *member)
{
    sl_arena *arena = run->pass->arena;
    json_t *live = sl_parsed(run->pass, member->live);
    json_t *spec = sl_arena_json(arena, json_deep_copy(sl_json_ensure(live, "spec")));
    if (run->spec.strategy.staging == APPSET_STAGES_SPECS)
        return appset_record_new(arena, member->desired->wave, spec, (sl_revisions){0});

    json_t *sync = appset_last_sync(arena, live, false);
    if (member->observed->in_sync && member->observed->compared.revisions)
        sync = appset_compared_sync(arena, live);
    else if (!sync)
        sync = appset_last_in_history(arena, live);
    sl_sources sources = sl_sources_parse(sl_field_root(arena, sl_json_at(sync, "sync")));
    sl_revisions revisions = appset_revisions_of(arena, sync);
    if (sources.count == 0 || revisions.count == 0)
        return NULL;
    sl_sources_write(spec, sources);
    appset_hold_automation(spec);
    return appset_record_new(arena, member->desired->wave, spec, revisions);
}

/* What the Applications of a set without a past run is its last finished release. */
static void adopt(appset_run *run, json_t *wanted)
{
    sl_pass *pass = run->pass;
    json_t *records = sl_pack(pass, "{}");
    SL_EACH (member, run->members)
        if ((*member)->live && !(*member)->desired->error[0])
            sl_json_set(records, (*member)->name, adopted_record(run, *member));
    if (json_object_size(records) == 0)
        return;
    run->stable = json_equal(records, wanted)
                      ? run->snapshot
                      : appset_snapshot_make(pass, run->spec.strategy.json, records);
    run->release.stable = release_ref_of(pass, run->stable);
    run->release.stable.finished_ms = pass->now_ms;
}

/* ---- Beginning and ending. */

static void begin_attempt(appset_run *run, appset_release_ref ref)
{
    const appset_release *last = &run->release;
    ref.finished_ms = 0;
    run->release = (appset_release){
        .phase = APPSET_PHASE_PROGRESSING,
        .current = ref,
        .stable = last->stable,
        .attempt = last->attempt + 1,
        .started_ms = run->pass->now_ms,
        .paused_ms = last->paused_ms,
        .retired = last->retired,
        .notices = last->notices,
    };
    run->just_begun = true;
}

static void begin_release(appset_run *run)
{
    json_t *records = desired_records(run);
    appset_gates_retire(run, "a newer release has begun");
    run->snapshot = appset_snapshot_make(run->pass, run->spec.strategy.json, records);
    if (run->release.phase == APPSET_PHASE_NONE)
        adopt(run, records);
    begin_attempt(run, release_ref_of(run->pass, run->snapshot));
}

/* A rollback is finished first, or a later wave would keep the bad release in the meantime. An
 * abort that has just been ordered is meant for the current one. */
static bool may_be_succeeded(const appset_run *run)
{
    return !run->snapshot ||
           (run->release.phase != APPSET_PHASE_ROLLING_BACK && !run->release.abort);
}

static void follow_the_spec(appset_run *run)
{
    appset_release *release = &run->release;
    if (!resolve(run))
        return;
    if (!describes(run, run->snapshot)) {
        if (!may_be_succeeded(run))
            return;
        begin_release(run);
    } else if (release->retry && may_be_succeeded(run)) {
        appset_gates_retire(run, "the release is being retried");
        begin_attempt(run, release->current);
    }
    run->up_to_date = true;
    release->current.generation = sl_generation(run->pass->self->json);
    if (release->phase == APPSET_PHASE_HEALTHY)
        release->stable.generation = release->current.generation;
}

static void end_staging(appset_run *run)
{
    if (appset_gates_close(run, "the set no longer has waves"))
        run->release = (appset_release){0};
}

static bool load(appset_run *run)
{
    sl_error why;
    int r = appset_snapshot_load(run->pass, run->release.current.id, &run->snapshot, &why);
    if (r >= 0)
        r = appset_snapshot_load(run->pass, run->release.stable.id, &run->stable, &why);
    if (r < 0) {
        appset_set_error(run, "ApplicationSetRolloutError", "%s", why.text);
        run->generated = false;
    }
    return r >= 0;
}

static void form_waves(appset_run *run)
{
    sl_arena *arena = run->pass->arena;
    appset_release *release = &run->release;
    /* maxUpdate, timeout and onFailure may change while a release is under way. */
    bool same_shape = run->generated && run->snapshot->strategy.shape == run->spec.strategy.shape;
    run->strategy = same_shape ? run->spec.strategy : run->snapshot->strategy;
    size_t count = run->strategy.waves.count;
    while (release->waves.count < count)
        *SL_PUSH(arena, release->waves) = (appset_wave_record){0};
    release->waves.count = count;
    release->wave = SL_MIN(release->wave, count - 1);

    run->waves = SL_NEW(arena, appset_apps, count);
    SL_EACH (each, run->members) {
        appset_app *member = *each;
        member->released = appset_entry_of(run->snapshot, member->name);
        member->stable = appset_entry_of(run->stable, member->name);
        if (!member->released || member->released->wave >= count)
            continue;
        member->wave = member->released->wave;
        *SL_PUSH(arena, run->waves[member->wave]) = member;
    }
}

bool appset_select_release(appset_run *run)
{
    if (!load(run))
        return false;
    if (run->generated && run->spec.strategy.staging == APPSET_STAGES_NOTHING) {
        end_staging(run);
        return false;
    }
    if (run->generated)
        follow_the_spec(run);
    if (!run->snapshot || run->snapshot->strategy.waves.count == 0)
        return false;
    form_waves(run);
    return true;
}
