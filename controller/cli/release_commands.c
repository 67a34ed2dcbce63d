/* promote, pause, abort, retry, undo, restart and sync. They differ only in their verb. */
#include "cli/release_commands.h"

#include <inttypes.h>

#include "base/text.h"
#include "cli/apply_command.h"
#include "cli/subcommands.h"

static const struct {
    const char *name, *done;
} verbs[] = {
    [SL_COMMAND_PROMOTE] = {"promote", "promoted"},
    [SL_COMMAND_PAUSE] = {"pause", "paused"},
    [SL_COMMAND_ABORT] = {"abort", "aborted"},
    [SL_COMMAND_RETRY] = {"retry", "retried"},
    [SL_COMMAND_UNDO] = {"undo", "undone"},
    [SL_COMMAND_RESTART] = {"restart", "restarting"},
    [SL_COMMAND_SYNC] = {"sync", "syncing"},
    [SL_COMMAND_ROLLBACK] = {"rollback", "rolling back"},
};

sl_command_verb sl_command_verb_named(const char *name)
{
    size_t verb = 0;
    while (verb + 1 < SL_COUNT(verbs) && !sl_equal(verbs[verb].name, name))
        verb++;
    return (sl_command_verb)verb;
}

static int apply_command(sl_pass *pass, void *command, sl_error *err)
{
    return sl_command_apply(pass, command, err);
}

/* The command as it would be typed, without its object and its reason. */
static const char *words_of(sl_arena *arena, const sl_command *command)
{
    const sl_promotion *only = &command->only;
    sl_buf words = {0};
    sl_buf_printf(&words, "%s%s%s%s", verbs[command->verb].name, command->full ? " --full" : "",
                  command->prune ? " --prune" : "", only->resume ? " --resume" : "");
    if (only->wave)
        sl_buf_printf(&words, " --wave %zu --gate %zu", only->wave, only->step);
    else if (only->step)
        sl_buf_printf(&words, " --step %zu", only->step);
    if (command->to_revision)
        sl_buf_printf(&words, " --to-revision %" PRId64, command->to_revision);
    if (command->to)
        sl_buf_printf(&words, " --to %s", command->to);
    return sl_arena_own(arena, sl_buf_take(&words));
}

int sl_command_send(sl_session *session, sl_ref object, sl_command command, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    sl_command_run run = {words_of(&arena, &command), command.reason, apply_command, &command,
                          &command.user};
    return sl_run_logged(session, object, run, err);
}

static int read_number(const char *name, const char *text, size_t *ret, sl_error *err)
{
    int64_t number = 0;
    if (text && (!sl_parse_int(text, &number) || number < 1))
        return sl_error_set(err, -EINVAL, "--%s must be a number, counted from 1", name);
    *ret = (size_t)number;
    return 0;
}

int sl_promotion_read(sl_promotion_words words, sl_promotion *ret, sl_error *err)
{
    if (!words.wave != !words.gate)
        return sl_error_set(err, -EINVAL, "--wave and --gate go together");
    if (words.resume + !!words.step + !!words.gate > 1)
        return sl_error_set(err, -EINVAL, "give only one of --step, --gate and --resume");
    sl_promotion named = {words.resume, .release = words.release};
    int r = read_number("wave", words.wave, &named.wave, err);
    if (r == 0)
        r = read_number(words.gate ? "gate" : "step", words.gate ? words.gate : words.step,
                        &named.step, err);
    if (r == 0)
        *ret = named;
    return r;
}

static int run(const sl_args *args)
{
    sl_command command = {sl_command_verb_named(args->command->name), sl_arg_on(args, "full"),
                          sl_arg_on(args, "prune"), .reason = sl_arg(args, "reason")};
    const char *revision = sl_arg(args, "to-revision");
    if (revision && (!sl_parse_int(revision, &command.to_revision) || command.to_revision < 0))
        return sl_misuse(args, "--to-revision must be a revision's number");
    sl_promotion_words words = {sl_arg_on(args, "resume"), sl_arg(args, "step"),
                                sl_arg(args, "wave"), sl_arg(args, "gate")};
    sl_error err;
    if (sl_promotion_read(words, &command.only, &err) < 0)
        return sl_misuse(args, "%s", err.text);
    if (command.full && sl_promotion_exists(&command.only))
        return sl_misuse(args, "--full passes all steps and gates, so it names none");

    SL_AUTO_SESSION *session = NULL;
    sl_ref object;
    int code = sl_session_open_on(args, &session, &object);
    if (code != SL_EXIT_OK)
        return code;
    const char *effect = NULL;
    command.effect = &effect;
    if (sl_command_send(session, object, command, &err) < 0)
        return sl_fail("%s", err.text);
    printf("%s %s%s%s\n", args->operands.items[0], verbs[command.verb].done, effect ? ", " : "",
           sl_or(effect, ""));
    return SL_EXIT_OK;
}

#define RELEASE_COMMAND(verb, what, example, ...)                                                  \
    {                                                                                              \
        .name = (verb), .operands = "KIND/NAME", .min_operands = 1, .max_operands = 1,             \
        .summary = (what), .examples = (example), .run = run,                                      \
        .flags =                                                                                   \
            (const sl_flag[]){SL_CLUSTER_FLAGS, SL_NAMESPACE_FLAG, SL_REASON_FLAG, __VA_ARGS__},   \
    }

const sl_subcommand sl_promote_command =
    RELEASE_COMMAND("promote", "Resume a release, or skip the step or gate that it waits in",
                    "sluice promote rollout/cart --step 2\n"
                    "sluice promote applicationset/shop --wave 1 --gate 2 -n sluice\n"
                    "sluice promote applicationset/shop --full -n sluice\n",
                    {"step", 0, "N", "Pass this step of a Rollout, counted from 1, or else fail"},
                    {"wave", 0, "N", "With --gate: the wave of a set, counted from 1"},
                    {"gate", 0, "M", "Pass this gate of that wave, counted from 1, or else fail"},
                    {"resume", 0, NULL, "End a person's pause and pass nothing, or else fail"},
                    {"full", 0, NULL, "Skip all the steps or gates that remain"}, {0});

const sl_subcommand sl_pause_command =
    RELEASE_COMMAND("pause", "Hold a release where it is, until it is promoted",
                    "sluice pause rollout/cart --reason 'sale until noon'\nsluice pause "
                    "applicationset/shop -n sluice\n",
                    {0});

const sl_subcommand sl_abort_command = {
    .name = "abort",
    .operands = "KIND/NAME",
    .min_operands = 1,
    .max_operands = 1,
    .takes_experiments = true,
    .summary = "Fail a release or an Experiment now",
    .examples = "sluice abort rollout/cart\n"
                "sluice abort applicationset/shop -n sluice\n"
                "sluice abort experiment/colours\n",
    .flags = (const sl_flag[]){SL_CLUSTER_FLAGS, SL_NAMESPACE_FLAG, SL_REASON_FLAG, {0}},
    .run = run,
};

const sl_subcommand sl_retry_command =
    RELEASE_COMMAND("retry", "Start a failed release again",
                    "sluice retry rollout/cart\nsluice retry applicationset/shop -n sluice\n", {0});

const sl_subcommand sl_undo_command =
    RELEASE_COMMAND("undo", "Put an earlier pod template back in a Rollout",
                    "sluice undo rollout/cart\nsluice undo rollout/cart --to-revision 3\n",
                    {"to-revision", 0, "NUMBER", "Else the one before the current"}, {0});

const sl_subcommand sl_restart_command = RELEASE_COMMAND(
    "restart", "Replace a Rollout's pods, a few at a time", "sluice restart rollout/cart\n", {0});

const sl_subcommand sl_sync_command = RELEASE_COMMAND(
    "sync", "Apply an Application's source now", "sluice sync application/cart -n sluice\n",
    {"prune", 0, NULL, "Also delete what the source no longer has"}, {0});
