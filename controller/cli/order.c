/* The commands that give an order. They differ only in their verb, so they share this file. */
#include "cli/order.h"

#include "base/text.h"
#include "cli/subcommands.h"
#include "plan/application/application.h"
#include "plan/appset/appset.h"
#include "plan/rollout/rollout.h"

static const struct {
    const char *name, *done;
} verbs[] = {
    [SL_ORDER_PROMOTE] = {"promote", "promoted"}, [SL_ORDER_PAUSE] = {"pause", "paused"},
    [SL_ORDER_ABORT] = {"abort", "aborted"},      [SL_ORDER_RETRY] = {"retry", "retried"},
    [SL_ORDER_UNDO] = {"undo", "undone"},         [SL_ORDER_RESTART] = {"restart", "restarting"},
    [SL_ORDER_SYNC] = {"sync", "syncing"},
};

sl_order_verb sl_order_verb_named(const char *name)
{
    size_t verb = 0;
    while (verb + 1 < SL_COUNT(verbs) && !sl_equal(verbs[verb].name, name))
        verb++;
    return (sl_order_verb)verb;
}

static int obey(sl_pass *pass, void *order, sl_error *err)
{
    const sl_kind *kind = pass->self->ref.kind;
    sl_order_fn *fn = kind == &sl_kind_rollout           ? sl_rollout_obey
                      : kind == &sl_kind_application_set ? sl_appset_obey
                                                         : sl_application_obey;
    int r = fn(pass, order, err);
    return r < 0 ? sl_error_wrap(err, r, "%s", sl_ref_text(pass->arena, pass->self->ref)) : 0;
}

int sl_order_give(sl_session *session, sl_ref object, sl_order order, sl_error *err)
{
    return sl_session_run(session, object, obey, &order, err);
}

static int run(const sl_args *args)
{
    sl_order order = {sl_order_verb_named(args->command->name), sl_arg_on(args, "full"),
                      sl_arg_on(args, "prune")};
    const char *revision = sl_arg(args, "to-revision");
    if (revision && (!sl_parse_int(revision, &order.to_revision) || order.to_revision < 0))
        return sl_misuse(args, "--to-revision must be a revision's number");

    SL_AUTO_SESSION *session = NULL;
    sl_ref object;
    int code = sl_session_open_on(args, &session, &object);
    if (code != SL_EXIT_OK)
        return code;
    sl_error err;
    if (sl_order_give(session, object, order, &err) < 0)
        return sl_fail("%s", err.text);
    printf("%s %s\n", args->operands.items[0], verbs[order.verb].done);
    return SL_EXIT_OK;
}

#define ORDER(verb, what, example, ...)                                                            \
    {                                                                                              \
        .name = (verb), .operands = "KIND/NAME", .min_operands = 1, .max_operands = 1,             \
        .summary = (what), .examples = (example), .run = run,                                      \
        .flags = (const sl_flag[]){SL_CLUSTER_FLAGS, SL_NAMESPACE_FLAG, __VA_ARGS__},              \
    }

const sl_subcommand sl_promote_command =
    ORDER("promote", "Resume a release, or skip the step or gate that it waits in",
          "sluice promote rollout/cart\nsluice promote applicationset/shop --full -n sluice\n",
          {"full", 0, NULL, "Skip all the steps or gates that remain"}, {0});

const sl_subcommand sl_pause_command =
    ORDER("pause", "Hold a release where it is, until it is promoted",
          "sluice pause rollout/cart\nsluice pause applicationset/shop -n sluice\n", {0});

const sl_subcommand sl_abort_command =
    ORDER("abort", "Fail a release now",
          "sluice abort rollout/cart\nsluice abort applicationset/shop -n sluice\n", {0});

const sl_subcommand sl_retry_command =
    ORDER("retry", "Start a failed release again",
          "sluice retry rollout/cart\nsluice retry applicationset/shop -n sluice\n", {0});

const sl_subcommand sl_undo_command =
    ORDER("undo", "Put an earlier pod template back in a Rollout",
          "sluice undo rollout/cart\nsluice undo rollout/cart --to-revision 3\n",
          {"to-revision", 0, "NUMBER", "Else the one before the current"}, {0});

const sl_subcommand sl_restart_command = ORDER(
    "restart", "Replace a Rollout's pods, a few at a time", "sluice restart rollout/cart\n", {0});

const sl_subcommand sl_sync_command =
    ORDER("sync", "Apply an Application's source now", "sluice sync application/cart -n sluice\n",
          {"prune", 0, NULL, "Also delete what the source no longer has"}, {0});
