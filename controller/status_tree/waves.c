/* The nodes of a set's waves, with their Applications and gates. */
#include <inttypes.h>

#include "base/text.h"
#include "plan/appset/apps/apps.h"
#include "plan/appset/spec.h"
#include "status_tree/advice.h"
#include "status_tree/people.h"

/* In a larger set only the apps that are in trouble or under way are opened, since each may cost a
 * watch on its namespace. */
#define FEW_APPS 20

/* While an app waits for its wave, the set's entry for it says more than its own status. */
static json_t *add_member(sl_pass *pass, json_t *wave, const json_t *app, const json_t *entry,
                          bool few)
{
    sl_node_text text = sl_application_text(pass, app);
    const char *state = sl_json_str(entry, "status"), *said = sl_json_str(entry, "message");
    bool waits = sl_equal(state, "Waiting") && !sl_describe_leave_out(pass, app) &&
                 sl_one_of(text.phase, SL_STRINGS("Healthy", "OutOfSync", "Missing"));
    bool hotfixed = waits && sl_skip_prefix(said, "a person has synced it");
    if (hotfixed)
        text =
            (sl_node_text){.phase = "OutOfSync",
                           sl_synced_versions(pass, app),
                           sl_sprintf(pass, "%s, to something other than the set's release",
                                      sl_or(sl_describe_hand_sync(pass, app), "synced by hand"))};
    else if (waits)
        text = (sl_node_text){.phase = state, sl_synced_versions(pass, app), said};
    else if (sl_equal(state, "Healthy") && sl_equal(text.phase, "OutOfSync"))
        /* Rolled back, with the spec still ahead. */
        text = (sl_node_text){.phase = state, sl_synced_versions(pass, app)};
    json_t *node = sl_application_node(pass, wave, app, text,
                                       !waits && (few || !sl_equal(text.phase, "Healthy")));
    if (hotfixed)
        sl_advise_command(pass, node, "give it the release", "sync", app);
    return node;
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

bool sl_release_is_reversed(const json_t *release)
{
    return sl_one_of(sl_json_str(release, "phase"), SL_STRINGS("RollingBack", "RolledBack"));
}

/* A rollback past the stable release also changes the waves that the release never opened. */
static bool only_rollback_reached(const json_t *step)
{
    return sl_equal(sl_json_str(step, "phase"), "Waiting") && sl_json_bool(step, "rolledBack");
}

/* A wave that passed is not shown so once a rollback has begun to undo it. */
static const char *wave_phase(const json_t *release, const json_t *step)
{
    const char *phase = sl_json_str(step, "phase"), *overall = sl_json_str(release, "phase");
    if (!sl_equal(phase, "Passed") && !only_rollback_reached(step))
        return phase;
    if (sl_release_is_reversed(release))
        return overall;
    return sl_json_bool(release, "endRollback") ? "Stopped" : phase;
}

/* In a rollback, the counts are of the release that it returns to. */
static const char *wave_detail(sl_pass *pass, const json_t *release, const json_t *step)
{
    const char *phase = sl_json_str(step, "phase");
    int64_t healthy = sl_json_int(step, "healthy"), all = sl_json_int(step, "applications");
    if (sl_equal(phase, "Waiting") && !only_rollback_reached(step))
        return "not reached";
    if (sl_release_is_reversed(release))
        return sl_sprintf(pass, "%" PRId64 " of %" PRId64 " rolled back", healthy, all);
    if (!sl_equal(phase, "Failed"))
        return sl_sprintf(pass, "%" PRId64 " of %" PRId64 " healthy", healthy, all);
    SL_JSON_EACH (gate, sl_json_at(step, "gates"))
        if (sl_equal(sl_json_str(gate, "phase"), "Failed"))
            return sl_sprintf(pass, "at gate %zu", gate_index + 1);
    return healthy < all
               ? sl_sprintf(pass, "%" PRId64 " of %" PRId64 " not healthy", all - healthy, all)
               : "the release stopped here";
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

const json_t *sl_status_tree_waves(sl_pass *pass, json_t *root, const sl_object *set)
{
    const json_t *release = sl_json_at(set->json, "status", "release");
    const json_t *steps = sl_json_at(release, "steps");
    json_t **waves = SL_NEW(pass->arena, json_t *, json_array_size(steps));
    SL_JSON_EACH (step, steps)
        waves[step_index] = sl_node_add(
            pass, root,
            (sl_node_text){"Wave", sl_sprintf(pass, "%zu", step_index + 1),
                           wave_phase(release, step), wave_detail(pass, release, step)});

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
