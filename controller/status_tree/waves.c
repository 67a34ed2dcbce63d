#include <inttypes.h>
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/rolled_back.h"
#include "plan/appset/apps/apps.h"
#include "plan/appset/appset.h"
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

static bool is_reversed(const json_t *release)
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
    if (is_reversed(release))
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
    if (is_reversed(release))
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

/* Returns the node of an Application that counts for the set and is not Healthy, or NULL. */
static const json_t *add_waves(sl_pass *pass, json_t *root, const sl_object *set)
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

const json_t *sl_unhealthy_member(sl_pass *pass, const sl_object *set)
{
    return add_waves(pass, sl_pack(pass, "{}"), set);
}

static const char *versions_of(sl_pass *pass, const json_t *release)
{
    const char *wanted = sl_release_versions_text(pass->arena, sl_json_at(release, "versions"));
    const char *stable =
        sl_release_versions_text(pass->arena, sl_json_at(release, "stable", "versions"));
    const char *phase = sl_json_str(release, "phase");
    if (sl_equal(phase, "Halted") && *wanted)
        wanted = sl_sprintf(pass, "%s failed", wanted);
    if (!*stable || sl_equal(stable, wanted))
        return wanted;
    if (is_reversed(release))
        return sl_sprintf(pass, "%s %s, wanted %s",
                          sl_equal(phase, "RolledBack") ? "runs" : "going back to", stable, wanted);
    return sl_sprintf(pass, "%s (stable: %s)", wanted, stable);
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

    text.message = sl_credit_pause(pass, set, text.message);
    /* Argo CD's CRD drops observedGeneration, and keeps the error that says so. */
    int64_t observed = sl_json_int(set, "status", "observedGeneration");
    if (observed < sl_generation(set) && (observed || !error))
        return (sl_node_text){.detail = text.detail, SL_UNSEEN_CHANGE};
    if (error)
        return (sl_node_text){.phase = "Error", text.detail, sl_json_str(error, "message")};
    if (sl_json_bool(release, "retry") && !sl_equal(text.phase, "RollingBack"))
        return (sl_node_text){.detail = text.detail, "a retry is about to begin"};
    if (sl_json_at(release, "rollbackTo"))
        return (sl_node_text){.detail = text.detail, "a rollback is about to begin"};
    return text;
}

/* Only an Application's node knows which cluster the pods that the set speaks of are in. */
static const char *advice_of_member(const json_t *parent, const char *message)
{
    const char *own = sl_json_str(parent, "message"), *advice = NULL;
    if (sl_equal(sl_json_str(parent, "kind"), "Application"))
        return own && sl_ends_with(message, own) ? sl_json_str(parent, "next") : NULL;
    SL_JSON_EACH (child, sl_json_at(parent, "children"))
        advice = sl_or(advice, advice_of_member(child, message));
    return advice;
}

/* The message names the Application that the rollback waits for: "rolling back at ...; NAME: ". */
static void advise_on_rollback(sl_pass *pass, json_t *node, const json_t *set, bool stuck)
{
    const char *place = strstr(sl_or(sl_json_str(node, "message"), ""), "; rolling back at wave ");
    const char *name = place ? sl_skip_prefix(strstr(place + 1, "; "), "; ") : NULL;
    size_t length = name ? strspn(name, NAME_CHARACTERS) : 0;
    const char *why = length ? sl_skip_prefix(name + length, ": ") : NULL;
    if (why && (stuck || sl_skip_prefix(why, "Degraded") || sl_skip_prefix(why, "sync failed") ||
                sl_skip_prefix(why, "syncing: retry "))) {
        name = sl_arena_strndup(pass->arena, name, length);
        sl_advise(pass, node,
                  "To let the others go back without %s: kubectl annotate application %s -n "
                  "%s " APPSET_LEAVE_OUT "=true",
                  name, name, sl_namespace(set));
    }
    if (!sl_json_at(node, "next"))
        sl_advise(pass, node, "The rollback goes on by itself, the last wave first.");
}

static void advise(sl_pass *pass, json_t *node, const json_t *set)
{
    const json_t *release = sl_json_at(set, "status", "release");
    const char *phase = sl_json_str(node, "phase"), *stored = sl_json_str(release, "phase");
    bool had_advice = sl_json_at(node, "next");
    bool stuck = sl_advise_on_message(pass, node, NULL);
    const char *better = advice_of_member(node, sl_json_str(node, "message"));
    if (stuck && !had_advice && better)
        sl_json_set_str(node, "next", better);
    sl_advise_on_promotion(pass, node, set);
    if (sl_equal(phase, "Healthy") && sl_json_at(node, "next"))
        sl_json_set_str(node, "tone", "held");

    bool finished = sl_equal(stored, "Healthy");
    bool has_earlier = finished ? json_array_size(sl_json_at(set, "status", "history")) > 1
                                : sl_json_at(release, "stable") != NULL;
    if (sl_equal(phase, "RolledBack"))
        sl_advise_command(pass, node, "try it again, instead of a newer version", "retry", set);
    if (sl_equal(phase, "RollingBack"))
        advise_on_rollback(pass, node, set, stuck);
    if (sl_one_of(phase, SL_STRINGS("OutOfSync", "Missing")))
        sl_advise_command(pass, node, "see the changes", "diff", set);
    if (has_earlier && !is_reversed(release) &&
        (sl_one_of(phase, SL_STRINGS("Halted", "Degraded")) ||
         (stuck && sl_equal(phase, "Progressing"))))
        sl_advise_command(pass, node, "take it back", "rollback", set);
    if (!sl_json_at(node, "next") && sl_one_of(phase, SL_STRINGS("Error", "Degraded", "Unknown")))
        sl_advise(pass, node, "Correct what the message names. Sluice then goes on by itself.");
}

json_t *sl_status_tree_set(sl_pass *pass, const sl_object *set, bool deep)
{
    json_t *node = sl_node_for(pass, NULL, set->json, set_text(pass, set->json));
    sl_node_set_promotion(node, sl_appset_promotion_due(pass->arena, set->json));
    if (deep) {
        sl_status_tree_charts(pass, node, set->json);
        sl_node_overrule_healthy(pass, node, add_waves(pass, node, set));
    }
    advise(pass, node, set->json);
    const json_t *release = sl_json_at(set->json, "status", "release");
    if (!release || sl_json_int(release, "generation") >= sl_generation(set->json))
        sl_node_conclude(node, SL_STRINGS("Degraded", "Halted", "RolledBack"));
    return node;
}
