#include "cli/lint/lint.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "cli/subcommands.h"
#include "io/file.h"

static void flush(linter *l)
{
    SL_EACH (text, l->output)
        sl_print_escaped("%s", *text);
    l->output = (sl_strings){0};
}

static void check_file(linter *l, const char *path)
{
    SL_AUTO_BUF text = {0};
    json_auto_t *documents = NULL;
    json_auto_t *lines = NULL;
    sl_error err;
    bool piped = sl_equal(path, "-");
    const char *file = piped ? "(standard input)" : path;

    if (sl_file_read(piped ? "/dev/stdin" : path, SL_YAML_MAX_BYTES, &text, &err) < 0) {
        l->faults++;
        sl_print_escaped("%s\n", err.text);
    } else if (sl_yaml_parse_all(text.data, text.length, &documents, &lines, &err) < 0) {
        l->faults++;
        sl_print_escaped("%s:%s\n", file, sl_skip_prefix(err.text, "line "));
    }
    SL_JSON_EACH (document, documents)
        lint_object((lint_subject){l, .object = document, .file = file, .prefix = "",
                                   .lines = json_array_get(lines, document_index)});
    flush(l);
}

static const char *counted(sl_arena *arena, size_t count, const char *noun)
{
    return sl_arena_format(arena, "%zu %s%s", count, noun, count == 1 ? "" : "s");
}

static int run(const sl_args *args)
{
    sl_arena *arena = args->arena;
    bool cluster = sl_arg_on(args, "cluster");
    if (!cluster && args->operands.count == 0)
        return sl_misuse(args, "lint needs FILE... or --cluster");
    for (const char *const *flag = SL_STRINGS("kubeconfig", "context", "home-namespace"); *flag;
         flag++)
        if (!cluster && sl_arg(args, *flag))
            return sl_misuse(args, "--%s needs --cluster", *flag);

    linter l = {arena, sl_arg_on(args, "preview"), cluster, sl_arg(args, "config-map")};
    l.programs = sl_arena_pack(arena, "{}");
    sl_strings programs = sl_arg_all(args, "plugin");
    SL_EACH (given, programs) {
        const char *program = strchr(*given, '=');
        if (!program || program == *given || !program[1])
            return sl_misuse(args, "--plugin must be NAME=PROGRAM");
        json_object_setn_new(l.programs, *given, (size_t)(program - *given),
                             sl_json_text(program + 1));
    }
    SL_EACH (path, args->operands)
        check_file(&l, *path);
    if (cluster && lint_cluster(&l, args) != SL_EXIT_OK)
        return SL_EXIT_FAILED;
    sl_error err;
    int r = lint_plugin_uses(&l, &err);
    if (r == 0)
        r = lint_routers(&l, args, &err);
    flush(&l);
    if (r < 0)
        return sl_fail("cannot ask the plugins: %s", err.text);

    sl_print_escaped("%s checked, %s%s%s\n", counted(arena, l.checked, "object"),
                     counted(arena, l.faults, "fault"), l.warnings ? ", " : "",
                     l.warnings ? counted(arena, l.warnings, "warning") : "");
    return l.faults || (l.warnings && sl_arg_on(args, "strict")) ? SL_EXIT_FAILED : SL_EXIT_OK;
}

const sl_subcommand sl_lint_command = {
    .name = "lint",
    .operands = "[FILE...]",
    .max_operands = SIZE_MAX,
    .summary = "Find what the controller would refuse or ignore, in manifests or in a cluster",
    .examples = "sluice lint rollout.yaml analysis.yaml\n"
                "helm template ./chart | sluice lint -\n"
                "sluice lint --preview applicationset.yaml\n"
                "sluice lint --plugin acme/migrate=./migrate rollout.yaml\n"
                "sluice lint --cluster\n",
    .flags =
        (const sl_flag[]){
            {"preview", 0, NULL, "Print the waves and Applications that each set would make"},
            {"strict", 0, NULL, "Fail on warnings too"},
            {"plugin", 0, "NAME=PROGRAM",
             "Run that plugin to validate its configs; may be repeated"},
            {"cluster", 0, NULL, "Also check what the cluster holds; nothing is changed"},
            SL_CLUSTER_FLAGS,
            {"home-namespace", 'n', "NAME", "The controller's; else the one that holds argocd-cm"},
            {"config-map", 0, "NAME", "The controller's ConfigMap", "sluice-config"},
            {0},
        },
    .run = run,
};
