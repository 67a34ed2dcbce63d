/* sluice rollback. It finds the release in the history, and sends a command that names its id. */
#include "base/json.h"
#include "cli/release_commands.h"
#include "cli/rollback_target.h"
#include "cli/subcommands.h"
#include "status_tree/history.h"

typedef struct choice {
    sl_arena *arena;
    const char *asked; /* --to, or NULL */
    bool prune;
    const char *id, *title; /* of the release that is chosen */
} choice;

static int choose(sl_pass *pass, void *userdata, sl_error *err)
{
    choice *self = userdata;
    const json_t *history = sl_history(pass, pass->self), *release = NULL;
    int r = self->asked ? sl_rollback_named(pass, history, self->asked, self->prune, &release, err)
                        : sl_rollback_previous(pass, history, self->prune, &release, err);
    self->id = sl_arena_strdup(self->arena, sl_json_str(release, "id"));
    self->title = sl_release_title(self->arena, release);
    return r;
}

static int run(const sl_args *args)
{
    choice chosen = {args->arena, sl_arg(args, "to"), sl_arg_on(args, "prune")};
    if (chosen.asked && !*chosen.asked)
        return sl_misuse(args, "--to names no version or id");
    SL_AUTO_SESSION *session = NULL;
    sl_ref object;
    int code = sl_session_open_on(args, &session, &object);
    if (code != SL_EXIT_OK)
        return code;

    sl_error err;
    int r = sl_session_run(session, object, choose, &chosen, &err);
    sl_command command = {SL_COMMAND_ROLLBACK, .prune = chosen.prune, .to = chosen.id,
                          .reason = sl_arg(args, "reason")};
    if (r < 0 || sl_command_send(session, object, command, &err) < 0)
        return sl_fail("%s", err.text);
    printf("%s rolling back to %s (id %s)\n", args->operands.items[0], chosen.title, chosen.id);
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
