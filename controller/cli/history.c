/* sluice history: an object's releases as a table, each with its cause and its commands. */
#include "status_tree/history.h"

#include <string.h>

#include "base/json.h"
#include "base/printable.h"
#include "base/text.h"
#include "cli/session.h"
#include "cli/subcommands.h"
#include "cli/table.h"

#define SHORT_COMMIT 8
#define SHORT_DIGEST 19 /* with its "sha256:" */
#define MOST_VERSIONS 3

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

static const char *plain_versions(sl_arena *arena, const json_t *versions)
{
    sl_strings all = {0};
    SL_JSON_EACH (item, versions) {
        const char *version = sl_or(sl_json_str(item, "version"), "?");
        int length = sl_hex_length(version) >= 40         ? SHORT_COMMIT
                     : sl_skip_prefix(version, "sha256:") ? SHORT_DIGEST
                                                          : (int)strlen(version);
        *SL_PUSH(arena, all) = sl_arena_format(
            arena, "%s %.*s", sl_or(sl_json_str(item, "name"), "?"), length, version);
    }
    return sl_arena_own(arena, sl_printable(sl_or(sl_join_some(arena, all, MOST_VERSIONS), "-")));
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
                                    plain_versions(arena, sl_json_at(release, "versions"))));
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

/* The newest release that ended well and is kept, other than what the newest one delivers. */
static const json_t *way_back(const json_t *history)
{
    const json_t *newest = json_array_get(history, 0);
    SL_JSON_EACH (release, history)
        if (sl_json_bool(release, "kept") &&
            sl_equal(sl_json_str(release, "outcome"), "succeeded") &&
            !sl_json_equal(sl_json_at(release, "versions"), sl_json_at(newest, "versions")))
            return release;
    return NULL;
}

static void print_text(const sl_args *args, sl_ref object, json_t *history)
{
    static const sl_column columns[] = {{"ID", "id"},
                                        {"OUTCOME", "outcome"},
                                        {"STARTED (UTC)", "time"},
                                        {"AGO", "age"},
                                        {"TOOK", "took"},
                                        {"VERSIONS", "what"},
                                        {0}};
    const char *name = args->operands.items[0];
    if (json_array_size(history) == 0) {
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

    const json_t *target = way_back(history);
    if (!target)
        return;
    putchar('\n');
    sl_print_escaped("To go back to %s: sluice rollback %s -n %s --to %s\n",
                     plain_versions(args->arena, sl_json_at(target, "versions")), name,
                     object.namespace, sl_json_str(target, "id"));
}

static int read_history(sl_pass *pass, void *userdata, sl_error *err)
{
    (void)err;
    json_t **history = userdata;
    json_decref(*history);
    *history = json_incref(sl_history(pass, pass->self));
    return 0;
}

static int run(const sl_args *args)
{
    const char *output = sl_arg(args, "output");
    if (!sl_one_of(output, SL_STRINGS("text", "json")))
        return sl_misuse(args, "--output must be text or json");
    SL_AUTO_SESSION *session = NULL;
    sl_ref object;
    int code = sl_session_open_on(args, &session, &object);
    if (code != SL_EXIT_OK)
        return code;

    json_auto_t *history = NULL;
    sl_error err;
    if (sl_session_run(session, object, read_history, &history, &err) < 0)
        return sl_fail("%s", err.text);
    if (sl_equal(output, "json"))
        sl_print_escaped("%s\n", sl_arena_own(args->arena, sl_json_dump(history)));
    else
        print_text(args, object, history);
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
    .flags = (const sl_flag[]){SL_CLUSTER_FLAGS,
                               SL_NAMESPACE_FLAG,
                               {"output", 'o', "FORMAT", "text or json", "text"},
                               {0}},
    .run = run,
};
