#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "api/meta.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/yaml.h"
#include "cli/subcommands.h"
#include "io/file.h"
#include "plan/analysis/analysis.h"
#include "plan/application/application.h"
#include "plan/appset/appset.h"
#include "plan/chart/chart.h"
#include "plan/rollout/rollout.h"
#include "plugin/config.h"

typedef int validate_fn(sl_arena *arena, json_t *object, sl_error *err);

static int validate_plugins(sl_arena *arena, json_t *config_map, sl_error *err)
{
    sl_plugin_config config = {0};
    sl_error why;
    int r = sl_plugin_config_update(&config, sl_json_at(config_map, "data"), &why);
    sl_plugin_config_done(&config);
    (void)arena;
    return r < 0 ? sl_error_set(err, r, "data.%s", why.text) : 0;
}

static const struct {
    const sl_kind *kind;
    validate_fn *validate;
} checks[] = {
    {&sl_kind_config_map, validate_plugins},
    {&sl_kind_rollout, sl_rollout_validate},
    {&sl_kind_analysis_run, sl_analysis_validate},
    {&sl_kind_analysis_template, sl_analysis_validate},
    {&sl_kind_cluster_analysis_template, sl_analysis_validate},
    {&sl_kind_application, sl_application_validate},
    {&sl_kind_application, sl_chart_validate},
    {&sl_kind_app_project, sl_app_project_validate},
    {&sl_kind_application_set, sl_appset_validate},
    {&sl_kind_application_set, sl_chart_validate},
};

typedef struct linter {
    sl_arena *arena;
    bool preview;
    size_t checked, errors;

    const char *file;
    json_t *lines; /* of the current document */
} linter;

/* An error begins with a field's path. If the file lacks that field, the line is that of its
 * nearest ancestor. */
static int64_t line_of(const linter *l, const char *prefix, const char *error)
{
    char *path = sl_arena_format(l->arena, "%s%.*s", prefix, (int)strcspn(error, ": "), error);
    for (size_t end = strlen(path); end > 0; end--) {
        if (path[end] && !strchr(".[", path[end]))
            continue;
        path[end] = '\0';
        if (sl_json_at(l->lines, path))
            return sl_json_int(l->lines, path);
    }
    return sl_json_int(l->lines, "");
}

static void report(linter *l, const char *prefix, const json_t *object, const char *error)
{
    l->errors++;
    sl_print_escaped("%s:%" PRId64 ": %s %s: %s\n", l->file, line_of(l, prefix, error),
                     sl_or(sl_json_str(object, "kind"), "document"),
                     sl_or(sl_name(object), "without a name"), error);
}

static void preview(linter *l, const char *prefix, json_t *set)
{
    SL_AUTO_BUF text = {0};
    sl_error err;
    if (sl_appset_preview(l->arena, set, &text, &err) < 0)
        report(l, prefix, set, err.text);
    else
        sl_print_escaped("%s: ApplicationSet %s:\n%s", l->file, sl_or(sl_name(set), ""),
                         sl_buf_text(&text));
}

static bool same_group(const char *a, const char *b)
{
    return strncmp(a, b, strcspn(b, "/") + 1) == 0;
}

/* Objects of other kinds often share a file with ours, and are passed over. */
static void check_object(linter *l, const char *prefix, json_t *object)
{
    const char *kind = sl_json_str(object, "kind"), *version = sl_json_str(object, "apiVersion");
    if (sl_ends_with(kind, "List")) {
        SL_JSON_EACH (item, sl_json_at(object, "items"))
            check_object(l, sl_arena_format(l->arena, "%sitems[%zu].", prefix, item_index), item);
        return;
    }
    if (!kind || !version) {
        report(l, prefix, object, kind ? "apiVersion: is required" : "kind: is required");
        return;
    }

    size_t errors = l->errors;
    if (sl_regex_test("^[A-Z][A-Za-z0-9]*$", kind, NULL) != 1)
        report(l, prefix, object, "kind: must be a capitalised word, such as Rollout");
    if (sl_equal(kind, "Experiment") && same_group(version, sl_kind_rollout.api_version))
        report(l, prefix, object, "kind: is not supported");

    bool ours = false;
    for (size_t i = 0; i < SL_COUNT(checks) && l->errors == errors; i++) {
        if (strcasecmp(kind, checks[i].kind->name) != 0 ||
            !same_group(version, checks[i].kind->api_version))
            continue;
        ours = true;
        sl_error err;
        if (!sl_equal(kind, checks[i].kind->name))
            report(l, prefix, object,
                   sl_arena_format(l->arena, "kind: must be %s", checks[i].kind->name));
        else if (!sl_equal(version, checks[i].kind->api_version))
            report(l, prefix, object, "apiVersion: must be argoproj.io/v1alpha1");
        else if (checks[i].validate(l->arena, object, &err) < 0)
            report(l, prefix, object, err.text);
    }
    l->checked += ours;
    if (l->preview && ours && l->errors == errors && sl_equal(kind, "ApplicationSet"))
        preview(l, prefix, object);
}

static void check_file(linter *l, const char *path)
{
    SL_AUTO_BUF text = {0};
    json_auto_t *documents = NULL;
    json_auto_t *lines = NULL;
    sl_error err;
    bool piped = sl_equal(path, "-");
    l->file = piped ? "(standard input)" : path;

    if (sl_file_read(piped ? "/dev/stdin" : path, SL_YAML_MAX_BYTES, &text, &err) < 0) {
        l->errors++;
        sl_print_escaped("%s\n", err.text);
    } else if (sl_yaml_parse_all(text.data, text.length, &documents, &lines, &err) < 0) {
        l->errors++;
        sl_print_escaped("%s:%s\n", l->file, sl_skip_prefix(err.text, "line "));
    }
    SL_JSON_EACH (document, documents) {
        l->lines = json_array_get(lines, document_index);
        check_object(l, "", document);
    }
}

static int run(const sl_args *args)
{
    linter l = {args->arena, sl_arg_on(args, "preview")};
    SL_EACH (path, args->operands)
        check_file(&l, *path);
    sl_print_escaped("%zu object%s checked, %zu fault%s\n", l.checked, l.checked == 1 ? "" : "s",
                     l.errors, l.errors == 1 ? "" : "s");
    return l.errors ? SL_EXIT_FAILED : SL_EXIT_OK;
}

const sl_subcommand sl_lint_command = {
    .name = "lint",
    .operands = "FILE...",
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .summary = "Check manifests as the controller would, without a cluster",
    .examples = "sluice lint rollout.yaml analysis.yaml\n"
                "helm template ./chart | sluice lint -\n"
                "sluice lint --preview applicationset.yaml\n",
    .flags =
        (const sl_flag[]){
            {"preview", 0, NULL, "Print the waves and Applications that each set would make"},
            {0},
        },
    .run = run,
};
