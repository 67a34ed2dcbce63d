#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/yaml.h"
#include "domain/jobs.h"
#include "domain/repository.h"
#include "pass/reply.h"
#include "plan/appset/generate/refresh.h"
#include "plan/appset/generate/row.h"
#include "plan/source/source.h"

#define DEFAULT_INTERVAL_SECONDS 180

/* `origin` is {url, revision, project, interval}. */
static int find_commit(sl_pass *pass, const json_t *origin, sl_repository **ret_repository,
                       const char **ret, sl_error *err)
{
    sl_source source = {SL_SOURCE_GIT, sl_json_str(origin, "url"),
                        .target_revision = sl_json_str(origin, "revision")};
    sl_freshness freshness = {sl_json_int(origin, "interval") * SL_SECOND,
                              appset_refresh_since(pass)};
    sl_project project;
    sl_revision revision = {0};
    int r = sl_project_of_template(pass, origin, &project, err);
    if (r == 0)
        r = sl_repository_find(pass, source.url, NULL, &project, ret_repository, err);
    if (r == 0)
        r = sl_source_resolve(pass, &source, *ret_repository, freshness, &revision, err);
    *ret = revision.id;
    return r;
}

bool appset_commits_unchanged(sl_pass *pass, const json_t *inputs)
{
    const char *origin, *commit = NULL;
    sl_repository *repository = NULL;
    json_t *known, *commits = sl_json_at(inputs, "commits");
    json_object_foreach (commits, origin, known)
        if (find_commit(pass, sl_keep(pass, sl_json_load(origin)), &repository, &commit, NULL) <
                0 ||
            !sl_equal(commit, json_string_value(known)))
            return false;
    return true;
}

static json_t *origin_of(const appset_generation *generation, sl_field *git)
{
    const char *project = appset_project_for(generation, git);
    int64_t interval =
        sl_field_int(git, "requeueAfterSeconds", DEFAULT_INTERVAL_SECONDS, 0, INT32_MAX);
    return sl_arena_pack(generation->arena, "{s:s?, s:s, s:s?, s:I}", "url",
                         sl_json_str(git->value, "repoURL"), "revision",
                         sl_or(sl_json_str(git->value, "revision"), "HEAD"), "project", project,
                         "interval", (json_int_t)interval);
}

static int fetch_listing(appset_generation *generation, sl_field *git, json_t **ret, sl_error *err)
{
    sl_pass *pass = generation->pass;
    if (!pass)
        return sl_error_set(err, -SL_EOFFLINE, "needs its repository");
    json_t *origin = origin_of(generation, git);
    sl_repository *repository = NULL;
    const char *commit = NULL;
    int r = find_commit(pass, origin, &repository, &commit, err);
    if (r < 0)
        return r;
    sl_json_set_str(sl_json_ensure(generation->inputs, "commits"),
                    sl_arena_own(pass->arena, sl_json_dump(origin)), commit);

    sl_job job = sl_repository_job(pass->arena, SL_JOB_GIT_LISTING, repository);
    job.topic = NULL;
    sl_json_set_str(job.input, "commit", commit);
    sl_json_set(job.input, "directories", sl_json_at(git->value, "directories"));
    sl_json_set(job.input, "files", sl_json_at(git->value, "files"));
    const sl_reply *reply = sl_lookup_job(pass, job, 0);
    r = sl_reply_check(reply, err);
    if (r == 0)
        *ret = reply->body;
    return r;
}

static void set_name(sl_arena *arena, json_t *facts, const char *key, const char *path)
{
    const char *name = sl_last_part(path);
    json_object_set_new(facts, key, json_string(name));
    json_object_set_new(facts, sl_arena_format(arena, "%sNormalized", key),
                        json_string(appset_normalized(arena, name)));
}

/* `file` is NULL for a directory's own row. */
static void add_path(const appset_generation *generation, const char *prefix, const char *directory,
                     const char *file, json_t *row)
{
    sl_arena *arena = generation->arena;
    json_t *facts = sl_arena_json(arena, json_object());
    set_name(arena, facts, "basename", directory);
    if (file)
        set_name(arena, facts, "filename", file);
    sl_strings segments = sl_split(arena, directory, '/');

    if (appset_rows_nest(generation)) {
        json_object_update_new(facts, json_pack("{s:s, s:[]}", "path", directory, "segments"));
        SL_EACH (segment, segments)
            json_array_append_new(json_object_get(facts, "segments"), json_string(*segment));
        json_object_set(sl_empty(prefix) ? row : sl_json_ensure(row, prefix), "path", facts);
        return;
    }
    const char *key = sl_empty(prefix) ? "path" : sl_arena_format(arena, "%s.path", prefix);
    json_object_update(row, appset_row_flat(arena, sl_arena_pack(arena, "{s:O}", key, facts)));
    sl_json_set_str(row, key, directory);
    for (size_t i = 0; i < segments.count; i++)
        sl_json_set_str(row, sl_arena_format(arena, "%s[%zu]", key, i), segments.items[i]);
}

static int add_row(const appset_generation *generation, sl_field *git, const char *directory,
                   const char *file, json_t *fields, json_t *rows, sl_error *err)
{
    sl_arena *arena = generation->arena;
    int r = appset_generator_spend(generation, git, fields, err);
    if (r < 0)
        return r;
    json_t *row = appset_rows_nest(generation) ? sl_arena_json(arena, json_deep_copy(fields))
                                               : appset_row_flat(arena, fields);
    add_path(generation, sl_json_str(git->value, "pathParamPrefix"), directory, file, row);
    json_array_append(rows, row);
    return appset_row_add_values(generation, git, row, err);
}

static int add_file(const appset_generation *generation, sl_field *git, const char *file,
                    const json_t *text, json_t *rows, sl_error *err)
{
    sl_arena *arena = generation->arena;
    json_auto_t *parsed = NULL;
    int r = sl_yaml_parse(json_string_value(text), json_string_length(text), &parsed, err);
    if (r < 0)
        return sl_error_wrap(err, r, "%s: %s", sl_field_path(git), file);

    const char *slash = strrchr(file, '/');
    const char *directory = slash ? sl_arena_strndup(arena, file, (size_t)(slash - file)) : ".";
    json_t *items = json_is_array(parsed)  ? parsed
                    : json_is_null(parsed) ? sl_arena_pack(arena, "[{}]")
                                           : sl_arena_pack(arena, "[O]", parsed);
    SL_JSON_EACH (item, items) {
        if (!json_is_object(item))
            return sl_error_set(err, -EINVAL, "%s: %s: must be a mapping or a list of mappings",
                                sl_field_path(git), file);
        if ((r = add_row(generation, git, directory, file, item, rows, err)) < 0)
            return r;
    }
    return 0;
}

int appset_generate_git(appset_generation *generation, sl_field *generator, json_t *rows,
                        sl_error *err)
{
    json_t *listing = NULL, *content;
    int r = fetch_listing(generation, generator, &listing, err);
    if (r < 0)
        return sl_error_wrap(err, r, "%s", sl_field_path(generator));

    const char *path;
    json_object_foreach (listing, path, content) {
        r = json_is_string(content) ? add_file(generation, generator, path, content, rows, err)
                                    : add_row(generation, generator, path, NULL,
                                              sl_arena_pack(generation->arena, "{}"), rows, err);
        if (r < 0)
            return r;
    }
    return 0;
}
