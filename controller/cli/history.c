/* sluice history: an object's releases as a table, each with its cause and its commands. */
#include "status_tree/history.h"

#include <string.h>

#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"
#include "cli/rollback_target.h"
#include "cli/session.h"
#include "cli/subcommands.h"
#include "cli/table.h"
#include "plan/appset/appset.h"

/* "2027-01-01 23:04:05", in UTC. */
static const char *plain_time(sl_arena *arena, int64_t ms)
{
    const char *text = sl_arena_strdup(arena, sl_time_format(ms).text);
    return sl_arena_format(arena, "%.10s %.8s", text, text + strlen("2027-01-01T"));
}

/* In its largest two units: "45s", "3m20s", "2d4h". */
static const char *plain_span(sl_arena *arena, int64_t ms)
{
    long long seconds = SL_MAX(ms, 0) / SL_SECOND, minutes = seconds / 60, hours = minutes / 60;
    return hours >= 24 ? sl_arena_format(arena, "%lldd%lldh", hours / 24, hours % 24)
           : hours     ? sl_arena_format(arena, "%lldh%lldm", hours, minutes % 60)
           : minutes   ? sl_arena_format(arena, "%lldm%llds", minutes, seconds % 60)
                       : sl_arena_format(arena, "%llds", seconds);
}

/* Adds the table's cells to a release. */
static void add_cells(sl_arena *arena, json_t *release, int64_t now_ms)
{
    int64_t started_ms = sl_json_time(release, "startedAt");
    int64_t finished_ms = sl_json_time(release, "finishedAt");
    int64_t at_ms = started_ms ? started_ms : finished_ms;
    if (at_ms) {
        sl_json_set_str(release, "time", plain_time(arena, at_ms));
        sl_json_set_str(release, "age", plain_span(arena, now_ms - at_ms));
    }
    if (started_ms && finished_ms)
        sl_json_set_str(release, "took", plain_span(arena, finished_ms - started_ms));
    sl_json_set_str(release, "what",
                    sl_arena_format(arena, "%s%s",
                                    sl_json_bool(release, "rollback") ? "back to " : "",
                                    sl_release_title(arena, release)));
}

static const char *plain_measurement(sl_arena *arena, const json_t *measurement)
{
    const char *value = sl_json_str(measurement, "value");
    const char *condition = sl_json_str(measurement, "condition");
    if (!value)
        return NULL;
    return sl_arena_format(arena, "measured: %s = %s%s", sl_json_str(measurement, "metric"), value,
                           condition ? sl_arena_format(arena, " (%s: %s)",
                                                       sl_json_str(measurement, "conditionField"),
                                                       condition)
                                     : "");
}

static const char *plain_command(sl_arena *arena, const json_t *command)
{
    const char *reason = sl_json_str(command, "reason");
    return sl_arena_format(
        arena, "%s  %s, by %s%s%s", plain_time(arena, sl_json_time(command, "time")),
        sl_json_str(command, "command"), sl_or(sl_json_str(command, "user"), "an unknown user"),
        reason ? ": " : "", sl_or(reason, ""));
}

/* On one line, so that no reason can pass for another command. */
static void print_note(sl_arena *arena, const char *text)
{
    if (text)
        printf("    %s\n", sl_arena_own(arena, sl_printable(text)));
}

static void print_notes(const json_t *release)
{
    SL_AUTO_ARENA arena = {0};
    print_note(&arena, plain_measurement(&arena, sl_json_at(release, "measurement")));
    print_note(&arena, sl_json_str(release, "cause"));
    SL_JSON_EACH (command, sl_json_at(release, "commands"))
        print_note(&arena, plain_command(&arena, command));
}

typedef struct reading {
    sl_arena *arena;
    json_t *history;
    const char *blocker;    /* why a set can have no release, or NULL */
    const json_t *way_back; /* the release in it that a rollback would return to, or NULL */
} reading;

static void print_text(const sl_args *args, sl_ref object, const reading *read)
{
    json_t *history = read->history;
    const json_t *target = read->way_back;
    static const sl_column columns[] = {{"ID", "id"},
                                        {"OUTCOME", "outcome"},
                                        {"STARTED (UTC)", "time"},
                                        {"AGO", "age"},
                                        {"TOOK", "took"},
                                        {"VERSIONS", "what"},
                                        {0}};
    const char *name = args->operands.items[0];
    if (json_array_size(history) == 0) {
        if (read->blocker)
            sl_print_escaped("%s has had no release: %s\n", name, read->blocker);
        else
            sl_print_escaped("%s has had no release%s\n", name,
                             object.kind == &sl_kind_application_set
                                 ? "; without waves, each of its Applications has its own history"
                                 : "");
        return;
    }
    int64_t now_ms = sl_now_ms();
    SL_JSON_EACH (release, history)
        add_cells(args->arena, release, now_ms);
    sl_print_table(columns, history, print_notes);

    if (!target)
        return;
    putchar('\n');
    sl_print_escaped("To see what going back would change: sluice diff %s -n %s --to id=%s\n", name,
                     object.namespace, sl_json_str(target, "id"));
    sl_print_escaped("To go back to %s: sluice rollback %s -n %s --to id=%s\n",
                     sl_release_title(args->arena, target), name, object.namespace,
                     sl_json_str(target, "id"));
}

static int read_history(sl_pass *pass, void *userdata, sl_error *err)
{
    (void)err;
    reading *self = userdata;
    json_decref(self->history);
    *self = (reading){self->arena, json_incref(sl_history(pass, pass->self))};
    if (pass->self->ref.kind == &sl_kind_application_set)
        self->blocker = sl_arena_strdup(self->arena, sl_appset_release_blocker(pass->self->json));
    sl_error why_not;
    sl_rollback_previous(pass, self->history, false, &self->way_back, &why_not);
    return 0;
}

static int run(const sl_args *args)
{
    bool as_json = false;
    if (sl_arg_output(args, &as_json) != SL_EXIT_OK)
        return SL_EXIT_MISUSE;
    SL_AUTO_SESSION *session = NULL;
    sl_ref object;
    int code = sl_session_open_on(args, &session, &object);
    if (code != SL_EXIT_OK)
        return code;

    reading read = {args->arena};
    sl_error err;
    int r = sl_session_run(session, object, read_history, &read, &err);
    json_auto_t *history = read.history;
    if (r < 0)
        return sl_fail("%s", err.text);
    if (as_json)
        sl_print_json(history);
    else
        print_text(args, object, &read);
    return SL_EXIT_OK;
}

const sl_subcommand sl_history_command = {
    .name = "history",
    .operands = "KIND/NAME",
    .min_operands = 1,
    .max_operands = 1,
    .summary = "List the releases, how each ended, and who gave which command",
    .examples = "sluice history rollout/cart\n"
                "sluice history applicationset/shop -n sluice -o json\n",
    .flags = (const sl_flag[]){SL_CLUSTER_FLAGS, SL_NAMESPACE_FLAG, SL_OUTPUT_FLAG, {0}},
    .run = run,
};
