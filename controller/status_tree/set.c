/* An ApplicationSet's own node: its phase, and what to do about it. */
#include <string.h>

#include "api/meta.h"
#include "base/text.h"
#include "domain/rolled_back.h"
#include "plan/appset/apps/apps.h"
#include "plan/appset/appset.h"
#include "status_tree/advice.h"
#include "status_tree/people.h"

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
    if (sl_release_is_reversed(release))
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
    const char *name = place ? sl_after(place + 1, "; ") : NULL;
    size_t length = name ? strspn(name, SL_NAME_CHARACTERS) : 0;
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
    if (has_earlier && !sl_release_is_reversed(release) &&
        (sl_one_of(phase, SL_STRINGS("Halted", "Degraded")) ||
         (stuck && sl_equal(phase, "Progressing"))))
        sl_advise_command(pass, node, "take it back", "rollback", set);
    if (!sl_json_at(node, "next") && sl_one_of(phase, SL_STRINGS("Error", "Degraded", "Unknown")))
        sl_advise_to_correct(pass, node);
}

json_t *sl_status_tree_set(sl_pass *pass, const sl_object *set, bool deep)
{
    json_t *node = sl_node_for(pass, NULL, set->json, set_text(pass, set->json));
    sl_node_set_promotion(node, sl_appset_promotion_due(pass->arena, set->json));
    if (deep) {
        sl_status_tree_charts(pass, node, set->json);
        sl_node_overrule_healthy(pass, node, sl_status_tree_waves(pass, node, set));
    }
    advise(pass, node, set->json);
    const json_t *release = sl_json_at(set->json, "status", "release");
    if (!release || sl_json_int(release, "generation") >= sl_generation(set->json))
        sl_node_conclude(node, SL_STRINGS("Degraded", "Halted", "RolledBack"));
    return node;
}
