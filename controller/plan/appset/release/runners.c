#include "plan/appset/release/runners.h"

#include <inttypes.h>

#include "api/meta.h"
#include "base/text.h"
#include "plan/step/cleanup.h"

/* ---- What plugins are told of a wave. */

static void add_versions(sl_arena *arena, json_t *target, const char *key,
                         const appset_entry *entry)
{
    json_t *names = sl_arena_json(arena, json_array());
    json_t *versions = entry ? appset_entry_versions(arena, entry) : NULL;
    SL_JSON_EACH (version, versions)
        json_array_append(names, sl_json_at(version, "revision"));
    sl_json_set(target, key, names);
}

static json_t *list_targets(sl_pass *pass, const appset_release *release,
                            const appset_snapshot *snapshot, size_t wave)
{
    const appset_snapshot *stable = appset_snapshot_find(pass, release->stable.id);
    json_t *targets = json_array();
    SL_EACH (entry, snapshot->entries) {
        if (entry->wave != wave)
            continue;
        const json_t *to = sl_json_at(appset_entry_spec(pass->arena, entry, NULL), "destination");
        json_t *target = json_pack("{s:s}", "application", entry->name);
        sl_json_set_str(target, "cluster",
                        sl_or(sl_json_str(to, "name"), sl_json_str(to, "server")));
        sl_json_set_str(target, "namespace", sl_json_str(to, "namespace"));
        add_versions(pass->arena, target, "stable_versions", appset_entry_of(stable, entry->name));
        add_versions(pass->arena, target, "new_versions", entry);
        json_array_append_new(targets, target);
    }
    return targets;
}

/* Listing a wave's targets parses all its records, so the lists are kept for an attempt. */
typedef struct target_lists {
    int64_t attempt;
    json_t *by_wave;
} target_lists;

static void target_lists_done(void *value)
{
    json_decref(((target_lists *)value)->by_wave);
}

SL_MEMO_SLOT(kept_targets, target_lists, target_lists_done)

static json_t *targets_of(sl_pass *pass, const appset_release *release,
                          const appset_snapshot *snapshot, size_t wave)
{
    target_lists *kept = kept_targets(pass);
    if (!kept->by_wave || kept->attempt != release->attempt) {
        target_lists_done(kept);
        *kept = (target_lists){release->attempt, json_object()};
    }
    const char *key = sl_sprintf(pass, "%s %zu", snapshot->id, wave);
    if (!sl_json_at(kept->by_wave, key))
        json_object_set_new(kept->by_wave, key, list_targets(pass, release, snapshot, wave));
    return sl_keep(pass, json_incref(sl_json_at(kept->by_wave, key)));
}

sl_step_runner *appset_runner_new(sl_pass *pass, const appset_release *release,
                                  const appset_snapshot *snapshot, size_t wave,
                                  sl_step_runner_state state, appset_runners *runners)
{
    const char *attempt = sl_sprintf(pass, "%" PRId64, release->attempt);
    sl_step_runner *runner = SL_NEW(pass->arena, sl_step_runner, 1);
    *runner = (sl_step_runner){
        pass,
        wave < snapshot->strategy.waves.count ? snapshot->strategy.waves.items[wave].gates
                                              : (sl_steps){0},
        state,
        .stable_revision = release->stable.id,
        .new_revision = snapshot->id,
        .wave_index = (int64_t)wave,
        .targets = state.plugins ? targets_of(pass, release, snapshot, wave) : NULL,
        .run_prefix = sl_sprintf(pass, "%.200s-%s-%s-step%zu", pass->self->ref.name, snapshot->id,
                                 attempt, wave + 1),
        .run_labels = sl_pack(pass, "{s:s}", APPSET_ATTEMPT_LABEL, attempt),
        .finalizer = APPSET_GATES_FINALIZER,
    };
    *SL_PUSH(pass->arena, *runners) = runner;
    return runner;
}

/* ---- Gates that outlive their attempt. */

/* The snapshot that has the gates of that release. It may be gone, as when the set is deleted. The
 * spec's gates then stand in for those that did not store their configs, and there are no targets.
 */
static const appset_snapshot *snapshot_for_gates(sl_pass *pass, const char *id)
{
    const appset_snapshot *snapshot = appset_snapshot_find(pass, id);
    if (snapshot)
        return snapshot;
    json_t *strategy = sl_json_at(pass->self->json, "spec", "strategy");
    appset_snapshot *stand_in = SL_NEW(pass->arena, appset_snapshot, 1);
    *stand_in = (appset_snapshot){sl_or(id, ""),
                                  appset_strategy_parse(sl_field_root(pass->arena, strategy))};
    return stand_in;
}

static bool is_at_plugin_gate(sl_plugin_entries entries, const appset_wave_record *wave)
{
    const sl_plugin_entry *run = sl_plugin_entry_find(entries, wave->gates_over, SL_PLUGIN_RUN);
    return run && !run->finished_ms;
}

void appset_gates_retire(sl_pass *pass, appset_release *release, const char *reason,
                         appset_runners *runners)
{
    if (release->waves.count == 0)
        return;
    const appset_snapshot *snapshot = snapshot_for_gates(pass, release->current.id);
    appset_retired retired = {0};
    SL_EACH (gates, release->retired)
        *SL_PUSH(pass->arena, retired) = *gates;
    for (size_t wave = release->waves.count; wave-- > 0;) {
        sl_step_runner *runner = appset_runner_new(pass, release, snapshot, wave,
                                                   release->waves.items[wave].runner, runners);
        if (release->requests.abort && snapshot->strategy.rolls_back && release->stable.id)
            sl_step_runner_abort(runner, SL_REASON_ABORTED);
        sl_step_runner_reset(runner, reason,
                             release->current.finished_ms ? SL_UNDO_NOT_NEEDED : SL_UNDO_DROPPED);
        if (runner->state.plugins)
            *SL_PUSH(pass->arena, retired) =
                (appset_retired_gates){snapshot->id, wave, runner->state};
    }
    release->retired = retired;
}

sl_plugin_entries appset_retired_entries(sl_arena *arena, const appset_release *release)
{
    sl_plugin_entries all = {0};
    SL_EACH (gates, release->retired)
        sl_plugin_entries_append(arena, &all, gates->runner.plugins);
    return all;
}

bool appset_retired_settle(sl_pass *pass, appset_release *release, appset_runners *runners)
{
    appset_retired left = {0};
    sl_plugin_entries earlier = {0};
    bool all_settled = true;
    SL_EACH (gates, release->retired) {
        sl_step_runner *runner =
            appset_runner_new(pass, release, snapshot_for_gates(pass, gates->release), gates->wave,
                              gates->runner, runners);
        runner->earlier = earlier;
        /* Format 1 did not mark the entries of retired gates as superseded. */
        sl_step_runner_reset(runner, "a newer release has begun", SL_UNDO_NOT_NEEDED);
        bool settled = sl_cleanups_settle(runner);
        size_t newer = (size_t)(release->retired.items + release->retired.count - gates) - 1;
        if (runner->state.plugins && (!settled || newer < SL_CLEANUPS_KEPT))
            *SL_PUSH(pass->arena, left) =
                (appset_retired_gates){gates->release, gates->wave, runner->state};
        sl_plugin_entries_append(pass->arena, &earlier, runner->state.plugins);
        all_settled &= settled;
    }
    release->retired = left;
    return all_settled;
}

void appset_gates_close(sl_pass *pass, appset_release *release, const char *reason,
                        appset_runners *runners)
{
    appset_gates_retire(pass, release, reason, runners);
    release->waves.count = 0;
    appset_retired_settle(pass, release, runners);
}

bool appset_gates_are_open(sl_pass *pass, const appset_release *release)
{
    sl_plugin_entries all = appset_retired_entries(pass->arena, release);
    SL_EACH (wave, release->waves) {
        if (!appset_has_stopped(release) &&
            is_at_plugin_gate(sl_plugin_entries_parse(pass->arena, wave->runner.plugins), wave))
            return true;
        sl_plugin_entries_append(pass->arena, &all, wave->runner.plugins);
    }

    if (!sl_being_deleted(pass->self->json)) {
        SL_EACH (entry, all)
            if (sl_cleanup_is_due(entry))
                return true;
        return false;
    }
    return sl_cleanups_may_end_soon(all) || sl_cleanups_guard_deletion(pass, all);
}
