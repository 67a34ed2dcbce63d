/* sluice plugin logs, retry and dismiss: the plugin steps of a Rollout, or the gates of a set. */
#include "base/json.h"
#include "base/text.h"
#include "cli/logged_command.h"
#include "cli/subcommands.h"
#include "plan/step/plugin_command.h"

typedef int steps_fn(sl_pass *pass, sl_plugin_choice choice, sl_strings *ret_lines, sl_error *err);

typedef struct job {
    const sl_args *args;
    steps_fn *fn;
    sl_plugin_choice choice;
    sl_strings lines;
} job;

static int list_logs(sl_pass *pass, sl_plugin_choice choice, sl_strings *ret_lines, sl_error *err)
{
    sl_plugin_lists lists = sl_plugin_lists_of(pass->arena, sl_json_at(pass->self->json, "status"));
    if (lists.count == 0)
        return sl_error_set(err, -ENOENT, "no plugin has been called for its present release");
    SL_EACH (list, lists)
        SL_EACH (entry, list->entries) {
            if (!sl_plugin_choice_has(choice, entry))
                continue;
            const char *phase = entry->disabled          ? "disabled"
                                : entry->cleanup.dormant ? "sent if the release is aborted"
                                                         : sl_plugin_phase_name(entry->phase);
            *SL_PUSH(pass->arena, *ret_lines) = sl_sprintf(
                pass, "%s of %s: %s%s%s", sl_plugin_operation_name(entry->operation),
                sl_plugin_step_name(pass->arena, list, entry), sl_or(phase, "no answer yet"),
                entry->message ? ": " : "", sl_or(entry->message, ""));
            SL_JSON_EACH (line, entry->log)
                *SL_PUSH(pass->arena, *ret_lines) =
                    sl_sprintf(pass, "  %s", sl_or(json_string_value(line), ""));
        }
    return ret_lines->count ? 0 : sl_error_set(err, -ENOENT, "no call matches --call and --plugin");
}

static int run_pass(sl_pass *pass, void *userdata, sl_error *err)
{
    job *self = userdata;
    sl_strings lines = {0};
    int r = pass->self->ref.kind == &sl_kind_application
                ? sl_error_set(err, -EINVAL, "it has no steps: name its Rollout or ApplicationSet")
                : self->fn(pass, self->choice, &lines, err);
    if (r < 0)
        return sl_error_wrap(err, r, "%s", sl_ref_text(pass->arena, pass->self->ref));
    self->lines = sl_strings_copy(self->args->arena, lines);
    return 0;
}

static const char *words_of(const sl_args *args, sl_plugin_choice choice)
{
    return sl_arena_format(args->arena, "%s%s%s%s%s%s", args->command->name,
                           choice.operation ? " --call " : "", sl_or(choice.operation, ""),
                           choice.plugin ? " --plugin " : "", sl_or(choice.plugin, ""),
                           choice.force ? " --force" : "");
}

static int run(const sl_args *args, steps_fn *fn, bool force, const char *suffix)
{
    job self = {args, fn, {sl_arg(args, "call"), sl_arg(args, "plugin"), force}};
    if (self.choice.operation &&
        !sl_one_of(self.choice.operation, SL_STRINGS("Run", "Terminate", "Abort")))
        return sl_misuse(args, "--call must be Run, Terminate or Abort");
    SL_AUTO_SESSION *session = NULL;
    sl_ref object;
    int code = sl_session_open_on(args, &session, &object);
    if (code != SL_EXIT_OK)
        return code;
    sl_error err;
    int r = fn == list_logs
                ? sl_session_run(session, object, run_pass, &self, &err)
                : sl_run_logged(session, object,
                                (sl_command_run){words_of(args, self.choice),
                                                 sl_arg(args, "reason"), run_pass, &self},
                                &err);
    if (r < 0)
        return sl_fail("%s", err.text);
    SL_EACH (line, self.lines)
        sl_print_escaped("%s%s\n", *line, suffix);
    return SL_EXIT_OK;
}

static int run_logs(const sl_args *args)
{
    return run(args, list_logs, false, "");
}

static int run_retry(const sl_args *args)
{
    return run(args, sl_plugin_calls_retry, sl_arg_on(args, "force"), " will be sent again");
}

static int run_dismiss(const sl_args *args)
{
    return run(args, sl_plugin_calls_dismiss, false, " is dismissed");
}

#define STEPS_COMMAND(verb, what, function, ...)                                                   \
    {                                                                                              \
        .name = "plugin " verb, .operands = "KIND/NAME", .min_operands = 1, .max_operands = 1,     \
        .summary = (what), .run = (function),                                                      \
        .examples = "sluice plugin " verb " rollout/cart\n"                                        \
                    "sluice plugin " verb " applicationset/shop -n sluice\n",                      \
        .flags = (const sl_flag[]){SL_CLUSTER_FLAGS,                                               \
                                   SL_NAMESPACE_FLAG,                                              \
                                   {"call", 0, "NAME", "Only this call: Run, Terminate or Abort"}, \
                                   {"plugin", 0, "NAME", "Only the calls of this plugin"},         \
                                   __VA_ARGS__},                                                   \
    }

const sl_subcommand sl_plugin_logs_command = STEPS_COMMAND(
    "logs", "Show the last lines that each plugin step or gate logged", run_logs, {0});

const sl_subcommand sl_plugin_retry_command = STEPS_COMMAND(
    "retry", "Send again a Terminate, an Abort or a Run that was given up", run_retry,
    {"force", 0, NULL, "Also send a clean-up that could undo a later step"}, SL_REASON_FLAG, {0});

const sl_subcommand sl_plugin_dismiss_command =
    STEPS_COMMAND("dismiss", "Give up each Terminate and Abort that has not ended well",
                  run_dismiss, SL_REASON_FLAG, {0});
