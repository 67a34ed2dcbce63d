#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "base/yaml.h"
#include "io/file.h"
#include "source/render/dependency.h"
#include "source/render/inputs.h"
#include "source/render/schema.h"
#include "source/render/value_files.h"

#define MAX_RELEASE_NAME 53

typedef struct command {
    sl_tree *tree;
    const json_t *options; /* the source's `helm` */
    sl_strings argv;
} command;

static void add_word(command *helm, const char *word)
{
    *SL_PUSH(helm->tree->arena, helm->argv) = word;
}

/* In one word, so that no value can be taken for a flag. An empty one is left out. */
static void add_flag(command *helm, const char *flag, const char *value)
{
    if (!sl_empty(value))
        add_word(helm, sl_arena_format(helm->tree->arena, "--%s=%s", flag, value));
}

/* helm splits these flags at commas, and would take what follows for another setting or file. */
static const char *escape_commas(const sl_tree *tree, const char *text)
{
    sl_buf out = {0};
    bool escaped = false;
    for (const char *at = text; *at; at++) {
        if (*at == ',' && !escaped)
            sl_buf_putc(&out, '\\');
        sl_buf_putc(&out, *at);
        escaped = *at == '\\' && !escaped;
    }
    return sl_arena_own(tree->arena, sl_buf_take(&out));
}

/* helm gets a copy under a name of our own, since it gives meaning to characters in file names. */
static int add_file(command *helm, const char *flag, const char *prefix, const sl_buf *content,
                    sl_error *err)
{
    sl_tree *tree = helm->tree;
    const char *path = sl_arena_format(tree->arena, "%s/file-%zu", tree->scratch, helm->argv.count);
    add_flag(helm, flag, sl_arena_format(tree->arena, "%s%s", prefix, path));
    return sl_file_write(path, sl_buf_text(content), content->length, 0600, err);
}

/* helm's own error would name the copy. */
static int add_values(command *helm, const sl_buf *text, sl_error *err)
{
    json_auto_t *documents = NULL;
    int r = sl_yaml_parse_all(sl_buf_text(text), text->length, &documents, NULL, err);
    return r < 0 ? r : add_file(helm, "values", "", text, err);
}

static int add_value_files_of(command *helm, const json_t *entries, const char *entry,
                              sl_error *err)
{
    sl_strings names = {0};
    int r = sl_value_files_match(helm->tree, entries, entry, &names, err);
    for (size_t i = 0; r == 0 && i < names.count; i++) {
        SL_AUTO_BUF text = {0};
        r = sl_value_file_read(helm->tree, names.items[i], &text, err);
        if (r == 0)
            r = add_values(helm, &text, err);
        if (r < 0 && names.items[i] != entry)
            sl_error_prefix(err, "%s", names.items[i]);
    }
    return r;
}

static int add_value_files(command *helm, sl_error *err)
{
    const json_t *entries = sl_json_at(helm->options, "valueFiles");
    SL_JSON_EACH (entry, entries) {
        int r = add_value_files_of(helm, entries, sl_or(json_string_value(entry), ""), err);
        if (r < 0 && !(r == -ENOENT && sl_json_bool(helm->options, "ignoreMissingValueFiles")))
            return sl_error_wrap(err, r, "helm.valueFiles[%zu]", entry_index);
    }
    return 0;
}

static int add_inline_values(command *helm, sl_error *err)
{
    const json_t *object = sl_json_at(helm->options, "valuesObject");
    SL_AUTO_FREE char *dumped = object ? sl_json_dump(object) : NULL;
    SL_AUTO_BUF text = {0};
    sl_buf_puts(&text, sl_or(dumped, sl_or(sl_json_str(helm->options, "values"), "")));
    int r = text.length ? add_values(helm, &text, err) : 0;
    return r < 0 ? sl_error_wrap(err, r, "helm.values") : 0;
}

static int add_parameters(command *helm, sl_error *err)
{
    const sl_tree *tree = helm->tree;
    SL_JSON_EACH (parameter, sl_json_at(helm->options, "parameters")) {
        const char *value = sl_tree_expand(tree, sl_json_str(parameter, "value"));
        bool is_list = value[0] == '{' && sl_ends_with(value, "}");
        add_flag(helm, sl_json_bool(parameter, "forceString") ? "set-string" : "set",
                 sl_arena_format(tree->arena, "%s=%s", sl_or(sl_json_str(parameter, "name"), ""),
                                 is_list ? value : escape_commas(tree, value)));
    }
    SL_JSON_EACH (parameter, sl_json_at(helm->options, "fileParameters")) {
        const char *name = sl_or(sl_json_str(parameter, "name"), "");
        SL_AUTO_BUF content = {0};
        /* With either character, the name could bring in a path of its own. */
        int r = strpbrk(name, "=,")
                    ? sl_error_set(err, -EINVAL, "a name may have no comma or equals sign")
                    : sl_value_file_read(tree, sl_json_str(parameter, "path"), &content, err);
        if (r == 0)
            r = add_file(helm, "set-file", sl_arena_format(tree->arena, "%s=", name), &content,
                         err);
        if (r < 0)
            return sl_error_wrap(err, r, "helm.fileParameters[%zu]", parameter_index);
    }
    return 0;
}

static const char *setting(const command *helm, const char *key)
{
    return sl_or(sl_json_str(helm->options, key), sl_json_str(helm->tree->input, key));
}

static void add_settings(command *helm)
{
    add_flag(helm, "namespace", sl_or(setting(helm, "namespace"), "default"));
    if (!sl_json_bool(helm->options, "skipCrds"))
        add_word(helm, "--include-crds");
    if (sl_json_bool(helm->options, "skipTests"))
        add_word(helm, "--skip-tests");
}

static const char *release_name(const command *helm)
{
    const char *given = sl_json_str(helm->options, "releaseName");
    if (!sl_empty(given))
        return given;
    char *name = sl_arena_format(helm->tree->arena, "%.*s", MAX_RELEASE_NAME,
                                 sl_json_str(helm->tree->input, "name"));
    for (size_t end = strlen(name); end > 0 && strchr("-.", name[end - 1]); end--)
        name[end - 1] = '\0';
    return name;
}

int sl_render_helm(sl_tree *tree, sl_error *err)
{
    command helm = {tree, sl_json_at(tree->spec, "helm")};
    add_settings(&helm);

    /* In the order of precedence, lowest first. */
    int r = add_value_files(&helm, err);
    if (r == 0)
        r = add_inline_values(&helm, err);
    if (r == 0)
        r = add_parameters(&helm, err);
    if (r == 0 && sl_tree_is_git(tree))
        r = sl_tree_check_submodules(tree, tree->folder, err);
    if (r == 0 && sl_tree_is_git(tree))
        r = sl_dependencies_fetch(tree, err);
    if (r == 0)
        r = sl_json_bool(helm.options, "skipSchemaValidation") ? 1 : sl_schemas_lead_out(tree, err);
    if (r < 0)
        return r;
    if (r > 0)
        add_word(&helm, "--skip-schema-validation");
    if (r > 0 && !sl_json_bool(helm.options, "skipSchemaValidation"))
        tree->output->warning =
            "the values are not validated, since a values.schema.json refers to a schema outside "
            "of the chart; to accept that, set helm.skipSchemaValidation";

    sl_helm_run run = {release_name(&helm), ".", helm.argv,
                       sl_json_str(helm.options, "kubeVersion"),
                       sl_json_at(helm.options, "apiVersions")};
    tree->inputs = sl_inputs_of_chart(tree, run);
    return sl_helm_template(tree, run, err);
}
