#include "base/text.h"
#include "cli/logged_command.h"
#include "cli/subcommands.h"
#include "plan/chart/chart.h"

static int allow(sl_pass *pass, void *version, sl_error *err)
{
    int r = sl_chart_allow(pass, version, err);
    return r < 0 ? sl_error_wrap(err, r, "%s", sl_ref_text(pass->arena, pass->self->ref)) : 0;
}

static int run(const sl_args *args)
{
    SL_AUTO_SESSION *session = NULL;
    sl_ref ref;
    int code = sl_session_open_on(args, &session, &ref);
    if (code != SL_EXIT_OK)
        return code;
    const char *object = args->operands.items[0];
    if (ref.kind == &sl_kind_rollout)
        return sl_misuse(args, "\"%s\" is not applicationset/NAME or application/NAME", object);

    sl_error err;
    const char *version = args->operands.count > 1 ? args->operands.items[1] : NULL;
    const char *words =
        version ? sl_arena_format(args->arena, "chart allow %s", version) : "chart allow";
    sl_command_run command = {words, sl_arg(args, "reason"), allow, (void *)version};
    if (sl_run_logged(session, ref, command, &err) < 0)
        return sl_fail("%s", err.text);
    printf("%s: %s may be offered again\n", object, sl_or(version, "every version"));
    return SL_EXIT_OK;
}

const sl_subcommand sl_chart_allow_command = {
    .name = "chart allow",
    .operands = "KIND/NAME [VERSION]",
    .min_operands = 1,
    .max_operands = 2,
    .summary = "Offer a chart version again that was set back or rolled back",
    .examples = "sluice chart allow applicationset/web 1.2.0\n"
                "sluice chart allow application/web\n",
    .flags = (const sl_flag[]){SL_CLUSTER_FLAGS, SL_NAMESPACE_FLAG, SL_REASON_FLAG, {0}},
    .run = run,
};
