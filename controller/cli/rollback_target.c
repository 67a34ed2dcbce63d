#include "cli/rollback_target.h"

#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"
#include "cli/apply_command.h"
#include "domain/named_version.h"
#include "domain/rollback.h"
#include "plan/source/operation.h"

#define ID_PREFIX "id="
#define MOST_VERSIONS 3

const char *sl_release_title(sl_arena *arena, const json_t *release)
{
    sl_strings all = {0};
    SL_JSON_EACH (item, sl_json_at(release, "versions"))
        *SL_PUSH(arena, all) =
            sl_arena_format(arena, "%s %s", sl_or(sl_json_str(item, "name"), "?"),
                            sl_version_short(arena, sl_or(sl_json_str(item, "version"), "?")));
    return sl_arena_own(arena, sl_printable(sl_or(sl_join_some(arena, all, MOST_VERSIONS), "-")));
}

static bool has_outcome(const json_t *release, const char *outcome)
{
    return sl_equal(sl_json_str(release, "outcome"), outcome);
}

/* `command` has only the options. */
static int try_release(sl_pass *pass, const json_t *release, sl_command command, sl_error *err)
{
    size_t writes = pass->writes.count, events = pass->events.count;
    command.verb = SL_COMMAND_ROLLBACK;
    command.to = sl_json_str(release, "id");
    int r = sl_command_apply(pass, &command, err);
    pass->writes.count = writes;
    pass->events.count = events;
    return r;
}

/* An object that takes no rollback at all says that instead. */
static int no_choice(sl_pass *pass, const char *why, sl_error *err)
{
    if (try_release(pass, NULL, (sl_command){0}, err) == -ENOTSUP)
        return -ENOTSUP;
    return sl_error_set(err, -ENOENT, "%s: %s. To see its releases: %s",
                        sl_ref_text(pass->arena, pass->self->ref), why,
                        sl_command_for_self(pass, "history"));
}

/* What the present release, a rollback, goes back to. It stands for that itself, unless it is a
 * sync that failed and so has no id. */
static const json_t *target_of(sl_pass *pass, const json_t *history, const json_t *present)
{
    const json_t *operation = sl_json_at(pass->self->json, "status", "operationState", "operation");
    const char *id = sl_operation_info(operation, SL_ROLLBACK_INFO);
    return sl_json_at(present, "id") || !id ? present : sl_json_find(history, "id", id);
}

/* An Application's release goes on after its sync, so one that was superseded may have ended well.
 */
static bool may_serve(sl_pass *pass, const json_t *release, sl_command options)
{
    return pass->self->ref.kind == &sl_kind_application && has_outcome(release, "superseded") &&
           sl_json_bool(release, "kept") && try_release(pass, release, options, NULL) == 0;
}

static int refuse_to_guess(sl_pass *pass, const json_t *unproven, const json_t *succeeded,
                           sl_error *err)
{
    sl_arena *arena = pass->arena;
    return sl_error_set(
        err, -ENOENT,
        "%s: %s was synced and then superseded before it was Healthy, so it may have "
        "been the last good one. Add --to " ID_PREFIX "%s for that, or --to " ID_PREFIX
        "%s for %s, which succeeded",
        sl_ref_text(arena, pass->self->ref), sl_release_title(arena, unproven),
        sl_json_str(unproven, "id"), sl_json_str(succeeded, "id"),
        sl_release_title(arena, succeeded));
}

int sl_rollback_previous(sl_pass *pass, const json_t *history, bool prune, const json_t **ret,
                         sl_error *err)
{
    const json_t *present = json_array_get(history, 0);
    bool went_back = sl_json_bool(present, "rollback");
    sl_command options = {.prune = prune, .unnamed = true};
    if (went_back && (prune || has_outcome(present, "failed") || has_outcome(present, "aborted"))) {
        const json_t *target = target_of(pass, history, present);
        int r = try_release(pass, target, options, err);
        if (r == 0)
            *ret = target;
        return r;
    }
    /* Or two people who do the same would go back by two releases. */
    if (went_back)
        return no_choice(
            pass,
            sl_sprintf(pass,
                       "its last release is a rollback already, to %s. Name a release with --to",
                       sl_release_title(pass->arena, present)),
            err);
    const json_t *unproven = NULL;
    SL_JSON_EACH (release, history) {
        bool unknown = has_outcome(release, "unknown");
        if (!unproven && release != present && may_serve(pass, release, options))
            unproven = release;
        if (release == present || !sl_json_at(release, "id") ||
            !(unknown || has_outcome(release, "succeeded")))
            continue;
        /* A set does not keep a release that the next one only added Applications to. */
        bool same = sl_json_equal(sl_json_at(release, "versions"), sl_json_at(present, "versions"));
        if (same && !sl_json_bool(release, "kept"))
            continue;
        /* The other kinds keep only what has synced, but a canary that failed leaves a revision. */
        if (unknown && pass->self->ref.kind == &sl_kind_rollout)
            return no_choice(
                pass,
                sl_sprintf(
                    pass,
                    "it is not known whether revision %s (%s) succeeded. Name a revision with --to",
                    sl_json_str(release, "id"), sl_release_title(pass->arena, release)),
                err);
        int r = try_release(pass, release, options, err);
        if (r == 0 && unproven)
            return refuse_to_guess(pass, unproven, release, err);
        if (r == 0)
            *ret = release;
        if (r != -EALREADY)
            return r;
    }
    return no_choice(pass, "no earlier release has succeeded", err);
}

/* Of the releases that are kept and have the version: the newest that succeeded, else the newest.
 * The present one counts only if there is no other. */
static const json_t *find_version(const json_t *history, sl_named_version asked)
{
    const json_t *best = NULL;
    int best_rank = -1;
    SL_JSON_EACH (release, history) {
        int rank = release_index == 0 ? 0 : has_outcome(release, "succeeded") ? 2 : 1;
        if (rank > best_rank && sl_json_bool(release, "kept") &&
            sl_versions_include(sl_json_at(release, "versions"), asked)) {
            best = release;
            best_rank = rank;
        }
    }
    return best;
}

int sl_rollback_named(sl_pass *pass, const json_t *history, const char *to, bool prune,
                      const json_t **ret, sl_error *err)
{
    const char *id = sl_skip_prefix(to, ID_PREFIX);
    sl_named_version asked = sl_named_version_parse(pass->arena, to);
    const json_t *by_id = sl_json_find(history, "id", sl_or(id, to));
    const json_t *by_version = id ? NULL : find_version(history, asked);
    if (!by_id && !by_version)
        return no_choice(
            pass, sl_sprintf(pass, "no release that is kept has the id or version %.128s", to),
            err);
    if (by_id && by_version && !sl_versions_include(sl_json_at(by_id, "versions"), asked))
        return no_choice(pass,
                         sl_sprintf(pass,
                                    "%s is both an id and a version. Write --to " ID_PREFIX
                                    "%s for the first, or --to " ID_PREFIX "%s for the second",
                                    to, to, sl_json_str(by_version, "id")),
                         err);
    const json_t *release = by_id ? by_id : by_version;
    int r = try_release(pass, release, (sl_command){.prune = prune}, err);
    if (r == 0)
        *ret = release;
    return r;
}
