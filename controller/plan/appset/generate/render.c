#include "plan/appset/generate/render.h"

#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/alloc.h"
#include "base/regex.h"
#include "base/text.h"
#include "base/yaml.h"
#include "plan/appset/generate/row.h"
#include "plan/source/source.h"

#define ALPHANUMERIC "abcdefghijklmnopqrstuvwxyz0123456789"
#define MAX_NAME_LENGTH 253
#define MAX_LABEL_LENGTH 63

/* A generator's template overrides the set's, except where it is empty: Argo CD's CRD makes people
 * write `project: ""` there. */
static json_t *overridden(sl_arena *arena, json_t *base, json_t *own)
{
    if (json_is_object(own) && json_is_object(base)) {
        json_t *both = sl_arena_json(arena, json_copy(base)), *member;
        const char *key;
        json_object_foreach (own, key, member)
            json_object_set(both, key, overridden(arena, json_object_get(base, key), member));
        return both;
    }
    bool empty = !own || json_is_null(own) || (json_is_string(own) && !json_string_length(own)) ||
                 (json_is_array(own) && !json_array_size(own));
    return empty && base ? base : own;
}

void appset_add_finalizer(json_t *application, json_t *finalizer)
{
    json_t *metadata = sl_json_ensure(application, "metadata");
    SL_JSON_EACH (present, sl_json_at(metadata, "finalizers"))
        if (json_equal(present, finalizer))
            return;
    if (!sl_json_at(metadata, "finalizers"))
        json_object_set_new(metadata, "finalizers", json_array());
    json_array_append(sl_json_at(metadata, "finalizers"), finalizer);
}

/* An Application's lists are replaced whole by a strategic merge, all but its finalizers. */
static int apply_patch(const appset_generation *generation, json_t *row, json_t **application,
                       sl_error *err)
{
    const appset_spec *spec = generation->spec;
    SL_AUTO_FREE char *text = NULL;
    json_auto_t *patch = NULL;
    int r = sl_template_render(spec->template_patch, row, spec->templating, &text, err);
    if (r >= 0)
        r = sl_yaml_parse(text, strlen(text), &patch, err);
    if (r < 0 || json_is_null(patch))
        return r;

    sl_field *field = sl_field_root(generation->arena, patch);
    appset_template_check(field);
    r = sl_field_check(field, err);
    if (r < 0)
        return r;

    json_t *patched = sl_arena_json(generation->arena, sl_json_merge(*application, patch));
    SL_JSON_EACH (finalizer, sl_json_at(*application, "metadata", "finalizers"))
        appset_add_finalizer(patched, finalizer);
    sl_json_set(sl_json_ensure(patched, "spec"), "project",
                sl_json_at(*application, "spec", "project"));
    *application = patched;
    return 0;
}

static int render_row(const appset_generation *generation, json_t *template, json_t *row,
                      json_t **ret, sl_error *err)
{
    const appset_spec *spec = generation->spec;
    json_t *application = NULL;
    int r = sl_template_render_json(template, row, spec->templating, &application, err);
    if (r < 0)
        return sl_error_wrap(err, r, "spec.template");
    application = sl_arena_json(generation->arena, application);

    json_t *metadata = sl_json_ensure(application, "metadata");
    if (!spec->preserves_resources && json_array_size(sl_json_at(metadata, "finalizers")) == 0)
        json_object_set_new(metadata, "finalizers", json_pack("[s]", SL_RESOURCES_FINALIZER));
    if (spec->template_patch && (r = apply_patch(generation, row, &application, err)) < 0)
        return sl_error_wrap(err, r, "spec.templatePatch");
    json_object_del(sl_json_at(application, "metadata"), "namespace");
    sl_json_ensure(application, "spec");
    *ret = application;
    return 0;
}

static int render_entry(appset_generation *generation, sl_field *entry, appset_rendering *rendering,
                        sl_error *err)
{
    json_t *rows = NULL, *application = NULL;
    rendering->reason = APPSET_GENERATOR_FAILED;
    int r = appset_generate(generation, entry, &rows, err);
    if (r < 0)
        return r;
    if (json_array_size(rows) + json_object_size(rendering->applications) > APPSET_MAX_APPLICATIONS)
        return sl_error_set(err, -E2BIG, "spec.generators: make more than %d Applications",
                            APPSET_MAX_APPLICATIONS);

    rendering->reason = APPSET_TEMPLATE_FAILED;
    json_t *template = overridden(generation->arena, generation->spec->template,
                                  sl_json_at(appset_generator_of(entry)->value, "template"));
    SL_JSON_EACH (row, rows) {
        r = render_row(generation, template, row, &application, err);
        if (r < 0) {
            sl_error cause = *err;
            return sl_error_set(err, r, "%s (row %zu of %s)", cause.text, row_index + 1,
                                sl_field_path(entry));
        }
        const char *name = sl_or(sl_name(application), "");
        if (json_object_get(rendering->applications, name))
            json_object_set_new(rendering->duplicates, name, json_true());
        else
            json_object_set(rendering->applications, name, application);
    }
    return 0;
}

static json_t *sorted_by_key(sl_arena *arena, json_t *object)
{
    sl_strings keys = {0};
    const char *key;
    json_t *value, *sorted = sl_arena_json(arena, json_object());
    json_object_foreach (object, key, value)
        *SL_PUSH(arena, keys) = key;
    sl_sort(keys);
    SL_EACH (each, keys)
        json_object_set(sorted, *each, json_object_get(object, *each));
    return sorted;
}

int appset_render(appset_generation *generation, appset_rendering *ret, sl_error *err)
{
    sl_arena *arena = generation->arena;
    sl_field *entries = generation->spec->generators;
    *ret = (appset_rendering){sl_arena_pack(arena, "{}"), sl_arena_pack(arena, "{}")};
    bool waiting = false;
    for (size_t i = 0; i < sl_field_count(entries); i++) {
        sl_error why = {0};
        int r = render_entry(generation, sl_field_item(entries, i), ret, &why);
        if (r == -EINPROGRESS)
            waiting = true;
        else if (r == -SL_EOFFLINE && !generation->pass)
            *SL_PUSH(arena, ret->skipped) = sl_arena_strdup(arena, why.text);
        else if (r < 0)
            return sl_error_set(err, r, "%s", why.text);
    }
    ret->applications = sorted_by_key(arena, ret->applications);
    return waiting ? -EINPROGRESS : 0;
}

/* Made of letters, digits and `inner`, and with none of those at either end. */
static bool is_token(const char *text, size_t max_length, const char *allowed, const char *inner)
{
    size_t length = strlen(text);
    return length > 0 && length <= max_length && strspn(text, allowed) == length &&
           !strchr(inner, text[0]) && !strchr(inner, text[length - 1]);
}

const char *appset_application_error(sl_arena *arena, const json_t *application)
{
    const char *name = sl_or(sl_name(application), "");
    if (!is_token(name, MAX_NAME_LENGTH, ALPHANUMERIC "-.", "-."))
        return sl_arena_format(arena,
                               "spec.template.metadata.name: \"%.64s\" is not a valid name: use "
                               "lower-case letters, digits, '-' and '.'",
                               name);
    const char *key;
    json_t *value, *labels = sl_json_at(application, "metadata", "labels");
    json_object_foreach (labels, key, value) {
        const char *text = json_string_value(value);
        if (!sl_empty(text) &&
            !is_token(text, MAX_LABEL_LENGTH, ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZ-._", "-._"))
            return sl_arena_format(
                arena, "spec.template.metadata.labels.%s: \"%.64s\" is not a valid label for %s",
                key, text, name);
    }
    return NULL;
}

bool appset_follows_moving_revision(sl_arena *arena, json_t *spec)
{
    static const char exact[] =
        "^([0-9a-f]{40}|(sha256:)?[0-9a-f]{64}|v?\\d+\\.\\d+\\.\\d+([-+_][\\w.+-]+)?)$";
    sl_sources sources = sl_sources_parse(sl_field_root(arena, spec));
    SL_EACH (source, sources)
        if (sl_regex_test(exact, sl_or(source->target_revision, ""), NULL) != 1)
            return true;
    return false;
}
