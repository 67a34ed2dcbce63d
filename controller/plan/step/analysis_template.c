#include "plan/step/analysis_template.h"

#include "base/json.h"
#include "base/text.h"
#include "domain/analysis.h"
#include "lang/arg_path.h"
#include "lang/outputs.h"
#include "plan/step/outputs.h"

#define MAX_TEMPLATES 100

static void check_block_arg(sl_field *arg)
{
    sl_field_only(arg, SL_STRINGS("name", "value", "valueFrom"));
    sl_field_required(arg, "name");
    sl_field_str(arg, "value", NULL);

    sl_field *from = sl_field_at(arg, "valueFrom");
    sl_field_only(from, SL_STRINGS("podTemplateHashValue", "fieldRef"));
    sl_field_choice(from, "podTemplateHashValue", 0, SL_STRINGS("Stable", "Latest"));
    sl_field *field_ref = sl_field_at(from, "fieldRef");
    sl_field_only(field_ref, SL_STRINGS("fieldPath"));
    if (field_ref->value)
        sl_field_required(field_ref, "fieldPath");
}

void sl_analysis_args_check(sl_field *args)
{
    for (size_t i = 0; i < sl_field_count(args); i++)
        check_block_arg(sl_field_item(args, i));
}

void sl_analysis_block_check(sl_field *block, bool background)
{
    sl_field_only(block, SL_STRINGS("templates", "args", "dryRun", "measurementRetention",
                                    "analysisRunMetadata", background ? "startingStep" : NULL));
    sl_field_int(block, "startingStep", 0, 0, INT32_MAX);
    sl_analysis_lists_check(block);
    sl_field *templates = sl_field_at(block, "templates");
    if (block->value && !background && !sl_field_count(templates))
        sl_field_fail(templates, "must name at least one template");

    sl_analysis_args_check(sl_field_at(block, "args"));

    sl_field *metadata = sl_field_at(block, "analysisRunMetadata");
    sl_field_only(metadata, SL_STRINGS("labels", "annotations"));
    sl_field_string_map(metadata, "labels");
    sl_field_string_map(metadata, "annotations");
}

/* ---- Merging the templates. */

typedef struct builder {
    sl_pass *pass;
    const sl_analysis_use *use;
    json_t *spec;
    sl_strings names; /* of the templates so far, with their kinds */
} builder;

static void extend(builder *b, const json_t *from, const char *key)
{
    json_array_extend(json_object_get(b->spec, key), json_object_get(from, key));
}

static int merge_arg(builder *b, json_t *arg, sl_error *err)
{
    json_t *args = json_object_get(b->spec, "args");
    const char *name = sl_json_str(arg, "name");
    json_t *earlier = sl_json_find(args, "name", name);
    if (!earlier)
        return json_array_append_new(args, json_copy(arg));

    const char *had = sl_json_str(earlier, "value"), *has = sl_json_str(arg, "value");
    if (had && has && !sl_equal(had, has))
        return sl_error_set(err, -EINVAL, "args.%s is \"%s\", but \"%s\" in an earlier template",
                            name, has, had);
    return had ? 0 : json_object_update(earlier, arg);
}

static int merge_template(builder *b, json_t *template, sl_error *err)
{
    int r = sl_analysis_template_check(b->pass->arena, template, err);
    if (r < 0)
        return r;

    const json_t *spec = sl_json_at(template, "spec");
    SL_JSON_EACH (arg, sl_json_at(spec, "args"))
        if ((r = merge_arg(b, arg, err)) < 0)
            return r;
    extend(b, spec, "metrics");
    extend(b, spec, "dryRun");
    extend(b, spec, "measurementRetention");
    return 0;
}

static int merge_referenced(builder *b, const json_t *holder, sl_error *err)
{
    SL_JSON_EACH (reference, sl_json_at(holder, "templates")) {
        const sl_kind *kind = sl_json_bool(reference, "clusterScope")
                                  ? &sl_kind_cluster_analysis_template
                                  : &sl_kind_analysis_template;
        sl_ref ref = sl_ref_in_namespace(b->pass, kind, sl_json_str(reference, "templateName"));
        const char *name = sl_sprintf(b->pass, "%s '%s'", kind->name, ref.name);
        /* Taking each only once also makes a cycle harmless. */
        if (sl_contains(b->names, name))
            continue;
        *SL_PUSH(b->pass->arena, b->names) = name;
        if (b->names.count > MAX_TEMPLATES)
            return sl_error_set(err, -EINVAL, "there are more than %d templates", MAX_TEMPLATES);

        const char *problem = sl_unwatchable(b->pass, ref);
        if (problem)
            return sl_error_set(err, -EAGAIN, "cannot read %s: %s", name, problem);
        const sl_object *template = sl_get(b->pass, ref);
        if (!template)
            return sl_error_set(err, -ENOENT, "%s not found", name);

        int r = merge_template(b, template->json, err);
        if (r < 0)
            return sl_error_wrap(err, -EINVAL, "%s", name);
        if ((r = merge_referenced(b, sl_json_at(template->json, "spec"), err)) < 0)
            return r;
    }
    return 0;
}

/* ---- Arguments. */

/* NULL unless the path leads to a string, a number or a boolean. */
static const char *field_text(const builder *b, const char *path)
{
    const json_t *value = sl_arg_path_follow(b->pass->arena, b->pass->self->json, path);
    if (json_is_string(value) || json_is_number(value) || json_is_boolean(value))
        return sl_json_plain(b->pass->arena, value);
    /* As in Kubernetes' downward API, a label or annotation that is not set is empty. */
    bool optional =
        sl_skip_prefix(path, "metadata.labels[") || sl_skip_prefix(path, "metadata.annotations[");
    return !value && optional ? "" : NULL;
}

/* A value that passes for a text, a number and a duration. */
static const char *stand_in(const builder *b, const char *name)
{
    const char *tag = sl_sprintf(b->pass, "args.%s", name);
    if (b->use->unknown_args)
        sl_json_set_str(b->use->unknown_args, tag, sl_sprintf(b->pass, "{{%s}}", tag));
    return "1";
}

static bool is_known_later(const builder *b, const json_t *given, const json_t *from)
{
    const char *path = sl_json_str(from, "fieldRef", "fieldPath");
    if (sl_json_at(from, "podTemplateHashValue"))
        return !b->use->new_revision;
    if (path)
        return sl_skip_prefix(path, "status.") &&
               (b->use->unknown_args ||
                !sl_arg_path_follow(b->pass->arena, b->pass->self->json, path));
    return sl_output_first_named(b->pass->arena, sl_json_at(given, "value"));
}

static int resolve_arg(const builder *b, json_t *arg, sl_error *err)
{
    const char *name = sl_json_str(arg, "name");
    const json_t *given = sl_json_find(sl_json_at(b->use->block, "args"), "name", name);
    if (!given && (sl_json_at(arg, "value") || !sl_json_at(arg, "valueFrom", "fieldRef")))
        return 0;

    json_t *from = sl_json_at(given ? given : arg, "valueFrom");
    if (given && sl_json_at(from, "secretKeyRef")) {
        json_object_del(arg, "value");
        return json_object_set(arg, "valueFrom", from);
    }
    const char *hash = sl_json_str(from, "podTemplateHashValue");
    const char *path = sl_json_str(from, "fieldRef", "fieldPath");
    const char *value = sl_json_str(given, "value");
    if (b->use->ahead && is_known_later(b, given, from))
        value = stand_in(b, name);
    else if (hash)
        value = sl_equal(hash, "Stable") ? b->use->stable_revision : b->use->new_revision;
    else if (path && !(value = field_text(b, path)))
        return sl_error_set(err, -EINVAL, "args.%s: fieldPath %s names no single value", name,
                            path);
    else if (!path &&
             sl_outputs_fill_text(b->pass, b->use->outputs, sl_or(value, ""), &value, err) < 0)
        return sl_error_wrap(err, -EINVAL, "args.%s", name);

    json_object_del(arg, "valueFrom");
    return json_object_set_new(arg, "value", json_string(sl_or(value, "")));
}

int sl_analysis_args_resolve(sl_pass *pass, const sl_analysis_use *use, sl_error *err)
{
    builder b = {pass, use};
    SL_JSON_EACH (arg, sl_json_at(use->block, "args")) {
        bool gives = sl_json_at(arg, "value") || sl_json_at(arg, "valueFrom");
        int r = gives ? resolve_arg(&b, arg, err) : 0;
        if (r < 0)
            return r;
    }
    return 0;
}

static int check_merged(const builder *b, sl_error *err)
{
    sl_analysis analysis;
    int r = sl_analysis_parse(b->pass->arena, sl_pack(b->pass, "{s:O}", "spec", b->spec), &analysis,
                              err);
    if (r < 0)
        return r;
    SL_EACH (metric, analysis.metrics)
        if (!b->use->background && !metric->count && !metric->success_limit)
            return sl_error_set(err, -EINVAL,
                                "metric \"%s\" runs indefinitely, so the step would never end: "
                                "give it a count",
                                metric->name);
    return 0;
}

int sl_analysis_spec_build(sl_pass *pass, const sl_analysis_use *use, json_t **ret, sl_error *err)
{
    builder b = {pass, use,
                 sl_pack(pass, "{s:[], s:[], s:[], s:[]}", "metrics", "args", "dryRun",
                         "measurementRetention")};
    int r = merge_referenced(&b, use->block, err);
    if (r < 0)
        return r;
    extend(&b, use->block, "dryRun");
    extend(&b, use->block, "measurementRetention");

    SL_JSON_EACH (arg, sl_json_at(b.spec, "args"))
        if ((r = resolve_arg(&b, arg, err)) < 0)
            return r;
    if (check_merged(&b, err) < 0)
        return sl_error_wrap(err, -EINVAL, "%s",
                             sl_or(sl_join(pass->arena, b.names, " with "), "no template"));

    *ret = sl_keep(pass, json_object());
    const char *key;
    json_t *list;
    json_object_foreach (b.spec, key, list)
        sl_json_set(*ret, key, list);
    return 0;
}
