#include "plan/appset/generate/render.h"

#include <string.h>

#include "api/argo.h"
#include "api/meta.h"
#include "base/alloc.h"
#include "base/text.h"
#include "base/yaml.h"
#include "plan/appset/generate/foreign_text.h"

#define STEPS_PER_PASS 500000
/* Copying and printing this much of an Application takes about as long as one step. */
#define PRINTED_BYTES_PER_STEP 16

/* How far rendering has come. It holds a reference to each of its JSON values. */
typedef struct progress {
    int64_t generation; /* of the set */
    json_t *inputs;
    json_t *rows; /* an array of rows for each entry of `generators`; NULL until they have run */
    size_t entry, row; /* the next to render */
    json_t *texts, *duplicates;
    int64_t steps;
    size_t bytes;

    /* A failure that the same spec and inputs would only meet again. */
    int code;
    appset_error_kind kind;
    char *error;
} progress;

static void progress_done(void *value)
{
    progress *done = value;
    json_decref(done->inputs);
    json_decref(done->rows);
    json_decref(done->texts);
    json_decref(done->duplicates);
    free(done->error);
    *done = (progress){0};
}

SL_MEMO_SLOT(kept_progress, progress, progress_done)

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

json_t *appset_template_for(sl_arena *arena, const appset_spec *spec, sl_field *entry)
{
    const sl_field *generator = appset_generator_of(entry);
    return overridden(arena, spec->template,
                      generator ? sl_json_at(generator->value, "template") : NULL);
}

void appset_add_finalizer(json_t *application, json_t *finalizer)
{
    json_t *finalizers =
        sl_json_ensure_array(sl_json_ensure(application, "metadata"), "finalizers");
    SL_JSON_EACH (present, finalizers)
        if (json_equal(present, finalizer))
            return;
    json_array_append(finalizers, finalizer);
}

/* An Application's lists are replaced whole by a strategic merge, all but its finalizers. */
int appset_apply_patch(sl_arena *arena, const appset_spec *spec, json_t *row, json_t **application,
                       sl_error *err)
{
    SL_AUTO_FREE char *text = NULL;
    json_auto_t *parsed = NULL;
    int r = sl_template_render(spec->template_patch, row, spec->templating, &text, err);
    if (r >= 0)
        r = sl_yaml_parse(text, strlen(text), &parsed, err);
    if (r < 0 || json_is_null(parsed))
        return r;

    json_t *patch = appset_restore_texts(arena, parsed, spec->templating.stand_ins);
    sl_field *field = sl_field_root(arena, patch);
    appset_template_check(field);
    r = sl_field_check(field, err);
    if (r < 0)
        return r;

    /* A heading whose lines are all behind false conditions reads as null, and means no change. */
    for (const char *const *heading = SL_STRINGS("metadata", "spec"); *heading; heading++)
        if (!sl_json_at(patch, *heading))
            json_object_del(patch, *heading);

    json_t *patched = sl_arena_json(arena, sl_json_merge(*application, patch));
    SL_JSON_EACH (finalizer, sl_json_at(*application, "metadata", "finalizers"))
        appset_add_finalizer(patched, finalizer);
    sl_json_set(sl_json_ensure(patched, "spec"), "project",
                sl_json_at(*application, "spec", "project"));
    *application = patched;
    return 0;
}

static int render_application(sl_arena *arena, const appset_spec *spec, sl_field *entry,
                              json_t *row, json_t **ret, sl_error *err)
{
    json_t *template = appset_template_for(arena, spec, entry), *application = NULL;
    int r = sl_template_render_json(template, row, spec->templating, &application, err);
    if (r < 0)
        return sl_error_wrap(err, r, "spec.template");
    application = sl_arena_json(arena, application);

    json_t *metadata = sl_json_ensure(application, "metadata");
    if (!spec->preserves_resources && json_array_size(sl_json_at(metadata, "finalizers")) == 0)
        json_object_set_new(metadata, "finalizers", json_pack("[s]", SL_RESOURCES_FINALIZER));
    appset_spec patching = *spec;
    if (spec->template_patch && appset_lists_pull_requests(entry))
        patching.templating.stand_ins = appset_stand_ins(arena, row);
    if (spec->template_patch &&
        (r = appset_apply_patch(arena, &patching, row, &application, err)) < 0)
        return sl_error_wrap(err, r, "spec.templatePatch");
    json_object_del(sl_json_at(application, "metadata"), "namespace");
    sl_json_ensure(application, "spec");
    *ret = application;
    return 0;
}

static int check_budget(const progress *done, sl_error *err)
{
    if (done->steps > APPSET_MAX_TEMPLATE_STEPS)
        return sl_error_set(
            err, -E2BIG,
            "spec.template: takes more than %d steps for all Applications together; "
            "simplify it, or split the set",
            APPSET_MAX_TEMPLATE_STEPS);
    if (done->bytes > APPSET_MAX_RENDERED_MIB * SL_MIB)
        return sl_error_set(
            err, -E2BIG,
            "spec.template: renders more than %d MiB for all Applications together; "
            "move values into files, or split the set",
            APPSET_MAX_RENDERED_MIB);
    return 0;
}

/* Only the Application's text is kept, which is a tenth of the size of its tree. */
static int render_row(const appset_generation *generation, sl_field *entry, json_t *row,
                      progress *done, sl_error *err)
{
    SL_AUTO_ARENA arena = {0};
    appset_spec spec = *generation->spec;
    spec.templating.spent = &done->steps;
    json_t *application = NULL;
    int r = render_application(&arena, &spec, entry, row, &application, err);
    if (r < 0)
        return r;

    SL_AUTO_FREE char *text = sl_json_dump(application);
    done->bytes += strlen(text);
    done->steps += (int64_t)(strlen(text) / PRINTED_BYTES_PER_STEP);
    const char *name = sl_or(sl_name(application), "");
    if (json_object_get(done->texts, name))
        json_object_set_new(done->duplicates, name, json_true());
    else
        sl_json_set_str(done->texts, name, text);
    return check_budget(done, err);
}

static int render_slice(const appset_generation *generation, progress *done, sl_error *err)
{
    int64_t last_step = generation->pass ? done->steps + STEPS_PER_PASS : INT64_MAX;
    for (; done->entry < json_array_size(done->rows); done->entry++, done->row = 0) {
        sl_field *entry = sl_field_item(generation->spec->generators, done->entry);
        const json_t *rows = json_array_get(done->rows, done->entry);
        for (; done->row < json_array_size(rows); done->row++) {
            if (done->steps > last_step) {
                sl_wake_at(generation->pass, generation->pass->now_ms);
                return -EINPROGRESS;
            }
            sl_error why;
            int r = render_row(generation, entry, json_array_get(rows, done->row), done, &why);
            if (r < 0)
                return sl_error_set(err, r, "%s (row %zu of %s)", why.text, done->row + 1,
                                    sl_field_path(entry));
        }
    }
    return 0;
}

static int run_generators(appset_generation generation, json_t *all_rows, sl_strings *skipped,
                          sl_error *err)
{
    sl_field *entries = generation.spec->generators;
    int64_t steps = 0;
    sl_known_clusters clusters = {0};
    generation.steps = &steps;
    generation.clusters = &clusters;
    size_t count = 0;
    bool waiting = false;
    for (size_t i = 0; i < sl_field_count(entries); i++) {
        json_t *rows = NULL;
        sl_error why = {0};
        int r = appset_generate(&generation, sl_field_item(entries, i), &rows, &why);
        if (r == -EINPROGRESS)
            waiting = true;
        else if (r == -SL_EOFFLINE && !generation.pass)
            *SL_PUSH(generation.arena, *skipped) = sl_arena_strdup(generation.arena, why.text);
        else if (r < 0)
            return sl_error_set(err, r, "%s", why.text);

        json_array_append(all_rows, r < 0 ? json_null() : rows);
        count += json_array_size(json_array_get(all_rows, i));
        if (count > APPSET_MAX_APPLICATIONS)
            return sl_error_set(err, -E2BIG, "spec.generators: make more than %d Applications",
                                APPSET_MAX_APPLICATIONS);
    }
    return waiting || (generation.pass && generation.pass->missing) ? -EINPROGRESS : 0;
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

static void keep_failure(progress *done, int code, appset_error_kind kind, const sl_error *why)
{
    json_decref(SL_TAKE(done->rows));
    json_decref(SL_TAKE(done->texts));
    done->code = code;
    done->kind = kind;
    done->error = sl_strdup(why->text);
}

/* Runs the generators. Of their failures, only a limit is sure to last, and is kept. */
static int begin(appset_generation *generation, progress *done, sl_strings *skipped, sl_error *err)
{
    progress_done(done);
    json_auto_t *rows = json_array();
    sl_error why = {0};
    int r = run_generators(*generation, rows, skipped, &why);
    if (r < 0 && r != -E2BIG)
        return sl_error_set(err, r, "%s", why.text);

    *done = (progress){generation->pass ? sl_generation(generation->pass->self->json) : 0,
                       json_incref(generation->inputs), json_incref(rows), .texts = json_object(),
                       .duplicates = json_object()};
    if (r < 0)
        keep_failure(done, r, APPSET_ERROR_GENERATOR, &why);
    return 0;
}

static bool is_current(sl_pass *pass, const progress *done)
{
    return done->inputs && done->generation == sl_generation(pass->self->json) &&
           appset_inputs_unchanged(pass, done->inputs);
}

int appset_render(appset_generation *generation, appset_rendering *ret, sl_error *err)
{
    SL_CLEANUP(progress_done) progress offline = {0};
    sl_arena *arena = generation->arena;
    progress *done = generation->pass ? kept_progress(generation->pass) : &offline;
    *ret = (appset_rendering){.error = APPSET_ERROR_GENERATOR};
    int r = generation->pass && is_current(generation->pass, done)
                ? 0
                : begin(generation, done, &ret->skipped, err);
    if (r < 0)
        return r;

    sl_error why;
    r = done->code ? 0 : render_slice(generation, done, &why);
    if (r == -EINPROGRESS)
        return r;
    if (r < 0)
        keep_failure(done, r, APPSET_ERROR_TEMPLATE, &why);
    if (done->code) {
        ret->error = done->kind;
        return sl_error_set(err, done->code, "%s", done->error);
    }

    generation->inputs = sl_arena_json(arena, SL_TAKE(done->inputs));
    ret->duplicates = sl_arena_json(arena, SL_TAKE(done->duplicates));
    ret->texts = sorted_by_key(arena, done->texts);
    progress_done(done);
    return 0;
}
