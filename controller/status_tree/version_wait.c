#include "status_tree/version_wait.h"

#include "base/json.h"
#include "base/text.h"
#include "lang/semver.h"
#include "plan/chart/chart.h"
#include "status_tree/node.h"
#include "status_tree/rollback_wait.h"

static bool is_newer(const char *text, const char *than)
{
    sl_semver a, b;
    return sl_semver_parse(text, &a) && sl_semver_parse(than, &b) && sl_semver_compare(&a, &b) > 0;
}

static bool allows(sl_arena *arena, const json_t *chart, const char *text)
{
    const sl_constraint *constraint = NULL;
    sl_semver version;
    return sl_semver_parse(text, &version) &&
           sl_constraint_parse(arena, sl_or(sl_json_str(chart, "constraint"), ""), &constraint,
                               NULL) == 0 &&
           sl_constraint_allows(constraint, &version);
}

/* Why the updater will not pin the version, or NULL. `chart` is a row of sl_chart_report(). */
static const char *why_not_pinned(sl_pass *pass, const json_t *chart, sl_named_version asked)
{
    const char *name = sl_json_str(chart, "chart"), *pinned = sl_json_str(chart, "version"), *text;
    json_t *reason;
    json_object_foreach (sl_json_at(chart, "refused"), text, reason)
        if (sl_version_matches(asked, (sl_named_version){name, text}))
            return sl_sprintf(pass, "is refused: %s. To offer it again: sluice chart allow",
                              sl_or(json_string_value(reason), "no reason is stored"));
    SL_JSON_EACH (passed, sl_json_at(chart, "passedOver"))
        if (sl_version_matches(asked, (sl_named_version){name, sl_json_str(passed, "version")}) &&
            !sl_chart_reason_is_temporary(sl_json_str(passed, "reason")))
            return sl_sprintf(pass, "is passed over: %s", sl_json_str(passed, "reason"));

    bool is_meant =
        asked.name ? sl_equal(asked.name, name) : allows(pass->arena, chart, asked.text);
    return is_meant && is_newer(pinned, asked.text)
               ? sl_sprintf(pass, "is passed over: %s is pinned, which is newer", pinned)
               : NULL;
}

/* What keeps the updater from the version for now, or NULL. Of the versions that share a reason,
 * only the newest is named. */
static const char *why_not_yet(sl_pass *pass, const json_t *chart, sl_named_version asked)
{
    const char *name = sl_json_str(chart, "chart"), *among = NULL;
    SL_JSON_EACH (passed, sl_json_at(chart, "passedOver")) {
        const char *version = sl_json_str(passed, "version");
        const char *reason = sl_json_str(passed, "reason");
        if (sl_version_matches(asked, (sl_named_version){name, version}))
            return sl_sprintf(pass, "is passed over for now: %s", reason);
        if (!among && sl_equal(asked.name, name) && sl_json_int(passed, "more") &&
            is_newer(version, asked.text) && sl_chart_reason_is_temporary(reason))
            among = sl_sprintf(pass, "is not pinned yet; %s and %d more are passed over: %s",
                               version, (int)sl_json_int(passed, "more"), reason);
    }
    return among;
}

static void say(sl_pass *pass, json_t *root, const char *phase, const char *outcome,
                sl_named_version asked, const char *what)
{
    sl_json_set_str(root, "message", sl_sprintf(pass, "version %s %s", asked.text, what));
    sl_node_set_phase(root, phase);
    json_object_del(root, "next");
    sl_json_set_str(root, "outcome", outcome);
}

void sl_version_wait_judge(sl_pass *pass, const sl_object *object, sl_version_wait *wait,
                           json_t *root)
{
    json_t *charts =
        object->ref.kind == &sl_kind_rollout ? NULL : sl_chart_report(pass->arena, object->json);
    sl_object_versions versions = sl_versions_of(pass, object);
    sl_named_version asked = wait->asked;
    if (!asked.name && json_array_size(charts) == 1 && sl_semver_parse(asked.text, &(sl_semver){0}))
        asked.name = sl_json_str(json_array_get(charts, 0), "chart");

    if (sl_versions_have(versions.released, asked)) {
        wait->was_released |= !pass->missing;
        return;
    }
    /* An Application never begins the sync of a version that a rollback has refused. */
    if (object->ref.kind == &sl_kind_application && sl_versions_have(versions.wanted, asked) &&
        sl_equal(sl_json_str(root, "phase"), "RolledBack") && sl_json_at(root, "outcome") &&
        !sl_versions_have(versions.restored, asked))
        return;
    /* An Error is about the version as soon as the spec is. */
    if (sl_versions_have(versions.wanted, asked)) {
        json_object_del(root, "outcome");
        if (!sl_equal(sl_json_str(root, "phase"), "Error"))
            say(pass, root, "Waiting", NULL, asked,
                "has been seen, and its release is yet to begin");
        return;
    }
    /* The updater pins the next version as soon as a release ends, which a look can miss. */
    if (wait->was_released && sl_versions_have(versions.stable, asked)) {
        say(pass, root, "Passed", "succeeded", asked, "was released, and another has begun since");
        return;
    }
    if (sl_versions_have(versions.restored, asked)) {
        sl_rollback_wait_judge(pass, object, root);
        return;
    }

    const char *why_not = NULL, *not_yet = NULL;
    SL_JSON_EACH (chart, charts) {
        why_not = sl_or(why_not, why_not_pinned(pass, chart, asked));
        not_yet = sl_or(not_yet, why_not_yet(pass, chart, asked));
    }
    if (!why_not && wait->was_released)
        why_not = "was replaced before its release was seen to end";
    if (why_not)
        say(pass, root, "Failed", "failed", asked, why_not);
    else if (not_yet)
        say(pass, root, "Waiting", NULL, asked, not_yet);
    else
        say(pass, root, "Waiting", NULL, asked,
            sl_sprintf(pass, "has not been seen yet; what is there now is %s",
                       sl_json_str(root, "phase")));
}
