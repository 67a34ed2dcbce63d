#include <string.h>

#include "base/embedded.h"
#include "base/regex.h"
#include "base/text.h"
#include "cli/subcommands.h"

#define IMAGE "sluice:" SLUICE_VERSION

extern const sl_embedded sl_manifest_files[];

static void print_files(const sl_args *args, const char *prefix)
{
    const char *home = sl_arg(args, "namespace");
    /* Quoted, because a namespace may be called "no" or "1". */
    const char *const edits[][2] = {
        {"namespace: sluice\n", sl_arena_format(args->arena, "namespace: \"%s\"\n", home)},
        {"name: sluice # home\n", sl_arena_format(args->arena, "name: \"%s\"\n", home)},
        {"name: sluice-home-", sl_arena_format(args->arena, "name: sluice-%s-",
                                               sl_equal(home, "sluice") ? "home" : home)},
        {"image: " IMAGE, sl_arena_format(args->arena, "image: \"%s\"", sl_arg(args, "image"))},
    };

    for (const sl_embedded *file = sl_manifest_files; file->name; file++) {
        if (!sl_skip_prefix(file->name, prefix) || sl_ends_with(file->name, "kustomization.yaml"))
            continue;
        const char *text = file->text;
        for (size_t i = 0; i < SL_COUNT(edits); i++)
            text = sl_arena_own(args->arena, sl_replace_all(text, edits[i][0], edits[i][1]));
        printf("---\n%s", text);
    }
}

/* The CRDs that the operands name by their plurals, so that Argo's others can stay as they are. */
static int print_named_crds(const sl_args *args)
{
    if (!sl_arg_on(args, "crds"))
        return sl_misuse(args, "it takes names only with --crds");
    sl_strings known = {0};
    for (const sl_embedded *file = sl_manifest_files; file->name; file++) {
        const char *name = sl_skip_prefix(file->name, "crds/");
        if (name && !sl_equal(name, "kustomization.yaml"))
            *SL_PUSH(args->arena, known) = sl_arena_strndup(args->arena, name, strcspn(name, "."));
    }
    SL_EACH (name, args->operands)
        if (!sl_contains(known, *name))
            return sl_misuse(args, "there is no CRD \"%s\"; there are %s", *name,
                             sl_join(args->arena, known, ", "));
    SL_EACH (name, args->operands)
        print_files(args, sl_arena_format(args->arena, "crds/%s.yaml", *name));
    return SL_EXIT_OK;
}

static int run(const sl_args *args)
{
    if (args->operands.count > 0)
        return print_named_crds(args);
    if (sl_regex_test("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?\\z", sl_arg(args, "namespace"), NULL) !=
        1)
        return sl_misuse(args, "--namespace is not a namespace's name");
    if (sl_regex_test("^[-+.:/@\\w]+$", sl_arg(args, "image"), NULL) != 1)
        return sl_misuse(args, "--image is not an image's name");

    print_files(args, "crds/");
    if (sl_arg_on(args, "crds"))
        return SL_EXIT_OK;
    print_files(args, "namespace.yaml");
    print_files(args, "rbac.yaml");
    if (sl_arg_on(args, "apply-role"))
        print_files(args, "apply-role/");
    if (sl_arg_on(args, "plugin-role"))
        print_files(args, "plugin-role/");
    print_files(args, "deployment.yaml");
    return SL_EXIT_OK;
}

const sl_subcommand sl_install_command = {
    .name = "install",
    .operands = "[CRD...]",
    .max_operands = SIZE_MAX,
    .summary = "Print the manifests that install the controller",
    .examples = "sluice install --image registry.example/sluice:" SLUICE_VERSION
                " --apply-role | kubectl apply --server-side -f -\n"
                "sluice install --crds | kubectl apply --server-side -f -\n"
                "sluice install --crds diffs | kubectl apply --server-side -f -\n",
    .flags =
        (const sl_flag[]){
            {"namespace", 'n', "NAME", "The controller's home", "sluice"},
            {"image", 0, "IMAGE", "As built from the Dockerfile", IMAGE},
            {"apply-role", 0, NULL, "Also let it apply any chart to this cluster"},
            {"plugin-role", 0, NULL, "Also let plugins get ConfigMaps, Services and workloads"},
            {"crds", 0, NULL, "Only the CRDs: all, or those that are named"},
            {0},
        },
    .run = run,
};
