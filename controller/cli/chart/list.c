#include "base/json.h"
#include "base/text.h"
#include "cli/session.h"
#include "cli/subcommands.h"
#include "cli/table.h"
#include "plan/chart/chart.h"

static const sl_column columns[] = {
    {"OBJECT", "object"},   {"CHART", "chart"},           {"CONSTRAINT", "constraint"},
    {"CURRENT", "version"}, {"NEWEST ALLOWED", "newest"}, {0},
};

static void add_rows(sl_pass *pass, const sl_object *object, json_t *rows)
{
    const char *kind = object->ref.kind == &sl_kind_application ? "application" : "applicationset";
    json_t *report = sl_chart_report(pass->arena, object->json);
    SL_JSON_EACH (row, report)
        sl_json_set_str(row, "object", sl_sprintf(pass, "%s/%s", kind, object->ref.name));
    json_array_extend(rows, report);
}

static int collect(sl_pass *pass, void *rows, sl_error *err)
{
    (void)err;
    json_array_clear(rows);
    if (pass->self) {
        add_rows(pass, pass->self, rows);
        return 0;
    }
    const sl_kind *kinds[] = {&sl_kind_application_set, &sl_kind_application};
    for (size_t i = 0; i < SL_COUNT(kinds); i++) {
        sl_objects objects = sl_list(pass, sl_ref_in_controller_namespace(pass, kinds[i], NULL));
        SL_EACH (object, objects)
            add_rows(pass, object, rows);
    }
    return 0;
}

static void print_notes(const json_t *row)
{
    if (sl_json_str(row, "error"))
        sl_print_escaped("  error: %s\n", sl_json_str(row, "error"));
    if (sl_json_str(row, "message"))
        sl_print_escaped("  %s\n", sl_json_str(row, "message"));
    SL_JSON_EACH (skipped, sl_json_at(row, "passedOver")) {
        sl_print_escaped("  %s", sl_or(sl_json_str(skipped, "version"), "?"));
        if (sl_json_int(skipped, "more"))
            sl_print_escaped(" and %lld more", (long long)sl_json_int(skipped, "more"));
        sl_print_escaped(": %s\n", sl_or(sl_json_str(skipped, "reason"), "?"));
    }
}

static int run(const sl_args *args)
{
    SL_AUTO_SESSION *session = NULL;
    sl_ref ref;
    int code = sl_session_open_on(args, &session, &ref);
    if (code != SL_EXIT_OK)
        return code;

    sl_error err;
    json_t *rows = sl_arena_json(args->arena, json_array());
    if (sl_session_run(session, ref, collect, rows, &err) < 0)
        return sl_fail("%s", err.text);
    if (sl_arg_on(args, "json"))
        sl_print_json(rows);
    else if (json_array_size(rows))
        sl_print_table(columns, rows, print_notes);
    else
        fprintf(stderr, "No chart-version annotation was found in namespace %s.\n", ref.namespace);
    return SL_EXIT_OK;
}

const sl_subcommand sl_chart_list_command = {
    .name = "chart list",
    .operands = "[KIND/NAME]",
    .max_operands = 1,
    .summary = "Show the charts that are followed, and why newer versions were passed over",
    .examples = "sluice chart list -n sluice\n"
                "sluice chart list applicationset/web --json\n",
    .flags = (const sl_flag[]){SL_CLUSTER_FLAGS,
                               SL_NAMESPACE_FLAG,
                               {"json", 0, NULL, "Print JSON instead of a table"},
                               {0}},
    .run = run,
};
