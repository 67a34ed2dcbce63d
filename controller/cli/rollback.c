/* sluice rollback. It finds the release in the history, and sends a command that names its id. */
#include <string.h>

#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"
#include "cli/apply_command.h"
#include "cli/release_commands.h"
#include "cli/subcommands.h"
#include "status_tree/history.h"
#include "status_tree/versions.h"

#define ID_PREFIX "id="

typedef struct choice {
    sl_arena *arena;
    const char *asked;        /* --to, or NULL */
    const char *id, *version; /* of the release that is chosen */
} choice;

static const char *versions_of(sl_arena *arena, const json_t *release)
{
    sl_strings texts = {0};
    SL_JSON_EACH (each, sl_json_at(release, "versions")) {
        const char *version = sl_or(sl_json_str(each, "version"), "");
        *SL_PUSH(arena, texts) =
            sl_arena_format(arena, "%s %.*s", sl_json_str(each, "name"),
                            sl_hex_length(version) >= 40 ? 8 : (int)strlen(version), version);
    }
    return sl_join_some(arena, texts, 3);
}

static sl_named_version version_in(sl_arena *arena, const char *text)
{
    size_t length = strcspn(text, "=");
    return text[length]
               ? (sl_named_version){sl_arena_strndup(arena, text, length), text + length + 1}
               : (sl_named_version){NULL, text};
}

static bool has_outcome(const json_t *release, const char *outcome)
{
    return sl_equal(sl_json_str(release, "outcome"), outcome);
}

/* Whether the command would be taken. None of its writes is sent. */
static int try_release(sl_pass *pass, const json_t *release, choice *self, sl_error *err)
{
    self->id = sl_arena_strdup(self->arena, sl_json_str(release, "id"));
    self->version = versions_of(self->arena, release);
    int r = sl_command_apply(pass, &(sl_command){SL_COMMAND_ROLLBACK, .to = self->id}, err);
    pass->writes.count = pass->events.count = 0;
    return r;
}

static int no_choice(sl_pass *pass, const char *why, sl_error *err)
{
    return sl_error_set(err, -ENOENT, "%s: %s. To see its releases: %s",
                        sl_ref_text(pass->arena, pass->self->ref), why,
                        sl_command_for_self(pass, "history"));
}

/* The last release that succeeded before the present one, and differs from it. */
static int choose_previous(sl_pass *pass, const json_t *history, choice *self, sl_error *err)
{
    const json_t *present = json_array_get(history, 0);
    /* Or two people who do the same would go back by two releases. */
    if (sl_json_bool(present, "rollback"))
        return no_choice(pass,
                         sl_sprintf(pass,
                                    "its last release is a rollback already, to %s. Name a "
                                    "release with --to",
                                    versions_of(pass->arena, present)),
                         err);
    int r = try_release(pass, NULL, self, err);
    if (r == -ENOTSUP)
        return r;
    r = no_choice(pass, "no earlier release has succeeded", err);
    SL_JSON_EACH (release, history) {
        bool unknown = has_outcome(release, "unknown");
        if (release == present || !sl_json_at(release, "id") ||
            !(unknown || has_outcome(release, "succeeded")))
            continue;
        /* The other kinds keep only what has synced, but a canary that failed leaves a revision. */
        if (unknown && pass->self->ref.kind == &sl_kind_rollout)
            return no_choice(pass,
                             sl_sprintf(pass,
                                        "it is not known whether revision %s (%s) succeeded. Name "
                                        "a revision with --to",
                                        sl_json_str(release, "id"),
                                        versions_of(pass->arena, release)),
                             err);
        r = try_release(pass, release, self, err);
        if (r != -EALREADY)
            break;
    }
    return r;
}

static bool has_version(const json_t *release, sl_named_version asked)
{
    SL_JSON_EACH (each, sl_json_at(release, "versions"))
        if (sl_version_matches(
                asked, (sl_named_version){sl_json_str(each, "name"), sl_json_str(each, "version")}))
            return true;
    return false;
}

/* Of the releases that are kept and have the version: the newest that succeeded, else the newest.
 * The present one counts only if there is no other. */
static const json_t *find_version(const json_t *history, sl_named_version asked)
{
    const json_t *best = NULL;
    int best_rank = -1;
    SL_JSON_EACH (release, history) {
        int rank = release_index == 0 ? 0 : has_outcome(release, "succeeded") ? 2 : 1;
        if (rank > best_rank && sl_json_bool(release, "kept") && has_version(release, asked)) {
            best = release;
            best_rank = rank;
        }
    }
    return best;
}

static int choose_named(sl_pass *pass, const json_t *history, choice *self, sl_error *err)
{
    const char *id = sl_skip_prefix(self->asked, ID_PREFIX);
    sl_named_version asked = version_in(pass->arena, self->asked);
    const json_t *by_id = sl_json_find(history, "id", sl_or(id, self->asked));
    const json_t *by_version = id ? NULL : find_version(history, asked);
    if (by_id && by_version && !has_version(by_id, asked))
        return no_choice(pass,
                         sl_sprintf(pass,
                                    "%s is both an id and a version. Write --to " ID_PREFIX
                                    "%s for the first, or --to " ID_PREFIX "%s for the second",
                                    self->asked, self->asked, sl_json_str(by_version, "id")),
                         err);
    if (by_id || by_version)
        return try_release(pass, by_id ? by_id : by_version, self, err);
    int r = try_release(pass, NULL, self, err);
    return r == -ENOTSUP
               ? r
               : no_choice(pass,
                           sl_sprintf(pass, "no release that is kept has the id or version %.128s",
                                      self->asked),
                           err);
}

static int choose(sl_pass *pass, void *userdata, sl_error *err)
{
    choice *self = userdata;
    const json_t *history = sl_history(pass, pass->self);
    return self->asked ? choose_named(pass, history, self, err)
                       : choose_previous(pass, history, self, err);
}

static int run(const sl_args *args)
{
    choice chosen = {args->arena, sl_arg(args, "to")};
    if (chosen.asked && !*chosen.asked)
        return sl_misuse(args, "--to names no version or id");
    SL_AUTO_SESSION *session = NULL;
    sl_ref object;
    int code = sl_session_open_on(args, &session, &object);
    if (code != SL_EXIT_OK)
        return code;

    sl_error err;
    int r = sl_session_run(session, object, choose, &chosen, &err);
    sl_command command = {SL_COMMAND_ROLLBACK, .prune = sl_arg_on(args, "prune"), .to = chosen.id,
                          .reason = sl_arg(args, "reason")};
    if (r < 0 || sl_command_send(session, object, command, &err) < 0)
        return sl_fail("%s", err.text);
    printf("%s rolling back to %s (id %s)\n", args->operands.items[0],
           sl_arena_own(args->arena, sl_printable(chosen.version)), chosen.id);
    return SL_EXIT_OK;
}

const sl_subcommand sl_rollback_command = {
    .name = "rollback",
    .operands = "KIND/NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "Go back to an earlier release, and refuse the version that is left",
    .examples = "sluice rollback applicationset/shop -n sluice --reason 'checkout fails'\n"
                "sluice rollback application/cart -n sluice --to 1.3.0\n"
                "sluice rollback rollout/cart --to id=4\n",
    .flags =
        (const sl_flag[]){
            SL_CLUSTER_FLAGS,
            SL_NAMESPACE_FLAG,
            SL_REASON_FLAG,
            {"to", 0, "VERSION_OR_ID",
             "As `sluice history` shows it; else the last earlier release that succeeded"},
            {"prune", 0, NULL, "Of an Application: also delete what that release did not have"},
            {0},
        },
    .run = run,
};
